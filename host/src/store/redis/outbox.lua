-- Each output's cursor into the outbox. One node at a time delivers to an output.
--
-- A cursor is `items` and `bytes`, `removed_items` and `removed_bytes` once the output has left the config, its
-- `error`, its `holder`, and for each place at which nodes keep its file the `mark` there. A place also has `from`,
-- the cursor's bytes, while a write there has not been acknowledged. Numbers are kept as text, since cjson rounds.

local all, operation = outputs(), take()

local function save(name)
    call('HSET', OUTPUTS, name, cjson.encode(all[name]))
end

-- Deletes the items in the gaps between the outputs' backlogs.
local function trim()
    local backlogs, kept = { { meta.item_bytes, meta.item_bytes } }, 0
    for _, output in pairs(all) do
        backlogs[#backlogs + 1] = { tonumber(output.bytes), tonumber(output.removed_bytes or meta.item_bytes) }
    end
    table.sort(backlogs, function(a, b) return a[1] < b[1] end)
    for _, backlog in ipairs(backlogs) do
        call('ZREMRANGEBYSCORE', OUTBOX, '(' .. int(kept), int(backlog[1]))
        kept = math.max(kept, backlog[2])
    end
end

if operation == 'set' then
    local items, bytes, named = int(meta.items), int(meta.item_bytes), {}
    while cursor < #ARGV do
        local name = take()
        named[name], all[name] = true, all[name] or { items = items, bytes = bytes, places = {} }
    end
    for name, output in pairs(all) do
        output.removed_items = not named[name] and (output.removed_items or items) or nil
        output.removed_bytes = not named[name] and (output.removed_bytes or bytes) or nil
        if output.removed_items and tonumber(output.removed_items) <= tonumber(output.items) then
            call('HDEL', OUTPUTS, name)
        else
            save(name)
        end
    end
    return finish(1)
end

local name, where = take(), take()
local output = all[name]
if operation == 'drop' then
    if not (output and output.removed_items) then
        return 0
    end
    all[name] = nil
    call('HDEL', OUTPUTS, name)
    trim()
    return 1
elseif not output then
    -- A node with a newer config has removed it, and it had no backlog.
    return operation == 'pending' and { '0', '0', false, 0, {} } or 0
end

local place = output.places[where] or {}
output.places[where] = place
if operation == 'pending' then
    beat()
    if output.holder and output.holder ~= node and call('ZSCORE', NODES, output.holder) then
        return finish(false)
    end
    local last = int(math.min(output.bytes + take_number(), tonumber(output.removed_bytes or meta.item_bytes)))
    local items = call('ZRANGEBYSCORE', OUTBOX, '(' .. output.bytes, '(' .. last, 'WITHSCORES')
    local from = #items > 0 and items[#items] or output.bytes
    for _, part in ipairs(call('ZRANGEBYSCORE', OUTBOX, '(' .. from, output.removed_bytes or '+inf', 'WITHSCORES', 'LIMIT', 0, 1)) do
        items[#items + 1] = part
    end
    local is_abandoned = place.from and place.from ~= output.bytes
    output.holder, place.from = node, output.bytes
    save(name)
    return finish({ output.items, output.bytes, place.mark or false, flag(is_abandoned), items })
elseif output.holder ~= node then
    -- This node was taken for dead, and another has the output.
    return 0
elseif operation == 'acknowledge' then
    local items, bytes, mark = take(), take(), take()
    -- After a failover, the outbox may be shorter than what was delivered, and hold other items in their place.
    if place.from == take() and tonumber(bytes) <= meta.item_bytes then
        -- An output that is back in the config has a gap after its backlog, where it was away.
        if not output.removed_items and call('ZCOUNT', OUTBOX, '(' .. bytes, '+inf') == 0 then
            items, bytes = int(meta.items), int(meta.item_bytes)
        end
        output.items, output.bytes = items, bytes
        while cursor < #ARGV do
            local reason = take()
            keep_failure(meta.run, reason, take(), take())
            count('failed-steps ' .. reason, 1)
        end
    end
    place.mark, place.from, output.error = mark ~= '' and mark or nil, nil, nil
    if not place.mark then
        output.places[where] = nil
    end
    trim()
else
    output.error = take()
end
output.holder = nil
save(name)
return finish(1)
