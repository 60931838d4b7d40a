-- Lends tasks to this node.

local number, run, wanted, per_lane = take_number(), take_number(), take_number(), take_number()
local max_pages, token, notes_after = take_number(), take_number(), take_number()

-- How many delayed or pushed tasks one call moves to the queue, which bounds its time.
local PROMOTIONS = 1000

beat()
local is_rewound = not is_in_step(number)
if is_rewound then
    release(node)
    notes_after = 0
end
call('HSET', CALLS, node, int(number + 1))

local is_over, superseded = meta.run ~= run or not is_active(), is_superseded()
local pages_done = tonumber(call('HGET', COUNTS, 'done ') or 0)
if is_over or superseded or meta.paused == 1 then
    wanted = 0
elseif max_pages > 0 then
    wanted = math.min(wanted, max_pages - pages_done - call('HLEN', LEASES))
end

if not is_over then
    local due = call('ZRANGEBYSCORE', WAITING, '-inf', int(now), 'LIMIT', 0, PROMOTIONS)
    for _, entry in ipairs(due) do
        make_due(entry)
    end
    if #due > 0 then
        call('ZREMRANGEBYRANK', WAITING, 0, #due - 1)
    end
end
if wanted > 0 then
    for _, entry in ipairs(call('LPOP', INBOX, PROMOTIONS) or {}) do
        local fingerprint = fingerprint_of(entry, 0)
        if fingerprint then
            local _, stop = lane_of(entry)
            call('SADD', SEEN, fingerprint)
            entry = string.sub(entry, 1, stop + 8) .. '\0' .. string.sub(entry, stop + 26)
        end
        admit(entry, 0)
    end
end
flush_offers()

-- Lanes in which this node has all that it may hold stay at the front of READY, and are stepped over.
local leases, full = {}, 0
while #leases < wanted do
    local heads = call('ZRANGE', READY, full, full + 1, 'WITHSCORES')
    if #heads == 0 then
        break
    end
    local lane, rival = heads[1], heads[4] and math.floor(heads[4] / TURNS) or math.huge
    local room = math.min(per_lane - tonumber(call('HGET', HELD, node .. lane) or 0), wanted - #leases)
    if room <= 0 then
        full = full + 1
    else
        local entries = call('ZRANGEBYLEX', QUEUE, '[' .. lane .. '\0', '(' .. lane .. '\1', 'LIMIT', 0, room + 1)
        local lent = 0
        while lent < room and entries[lent + 1] and rank_of(entries[lent + 1]) <= rival do
            lent = lent + 1
            call('HSET', LEASES, node .. int(token + #leases), entries[lent])
            leases[#leases + 1] = entries[lent]
        end
        if lent > 0 then
            call('ZREMRANGEBYLEX', QUEUE, '[' .. entries[1], '[' .. entries[lent])
            call('HINCRBY', HELD, node .. lane, lent)
        end
        call('ZREM', READY, lane)
        if entries[lent + 1] then
            offer(lane, (rank_of(entries[lent + 1])))
            -- The turns go round, so the lane may have landed among the full ones.
            if call('ZRANK', READY, lane) < full then
                full = 0
            end
        end
    end
end

local notes = {}
if notes_after ~= meta.last_note then
    for _, field in ipairs(call('ZRANGEBYSCORE', NOTE_LOG, '(' .. int(notes_after), '+inf')) do
        notes[#notes + 1] = { field, call('HGET', NOTES, field) }
    end
end

local backlog = 0
for _, output in pairs(outputs()) do
    if not output.removed_items then
        backlog = math.max(backlog, meta.item_bytes - output.bytes)
    end
end
local next_due = call('ZRANGE', WAITING, 0, 0, 'WITHSCORES')[2]

return finish({
    leases,
    notes,
    { meta.tasks + call('LLEN', INBOX), meta.task_bytes, meta.state_bytes, backlog, pages_done, meta.last_note, meta.session_resets },
    next_due and math.max(next_due - now, 0) or false,
    { flag(is_over), meta.paused, flag(superseded), flag(is_rewound) },
})
