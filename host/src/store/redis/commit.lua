-- Ends this node's leases, and saves what came of them.

local ACCEPTED, DUPLICATE, STALE, CONFLICT = 0, 1, 2, 3
-- How long a removed note is remembered, so that the other nodes hear of it.
local REMOVAL_MEMORY = 3600 * 1000

local number = take_number()
call('HSET', CALLS, node, is_in_step(number) and int(number + 1) or -1)

-- Reads a list of records of `width` arguments each, and returns where it begins and ends.
local function take_list(width)
    local length = take_number()
    cursor = cursor + length * width
    return cursor - length * width + 1, cursor
end

-- A value that may be absent is a flag, and then the value.
local function optional(text)
    return string.byte(text) == 1 and string.sub(text, 2) or false
end

local function save_notes(first, last)
    for i = first, last, 3 do
        local field, order, value = ARGV[i], ARGV[i + 1], ARGV[i + 2]
        local old = call('HGET', NOTES, field)
        if not old or tonumber((lane_of(old))) <= tonumber(order) then
            meta.last_note = meta.last_note + 1
            call('HSET', NOTES, field, order .. '\0' .. node .. '\0' .. value)
            call('ZADD', NOTE_LOG, int(meta.last_note), field)
            if optional(value) then
                call('ZREM', REMOVALS, field)
            else
                call('ZADD', REMOVALS, int(now), field)
            end
        end
    end
    if first < last then
        for _, field in ipairs(call('ZRANGEBYSCORE', REMOVALS, '-inf', int(now - REMOVAL_MEMORY), 'LIMIT', 0, 1000)) do
            call('HDEL', NOTES, field)
            call('ZREM', NOTE_LOG, field)
            call('ZREM', REMOVALS, field)
        end
    end
end

local function still_holds(first, last)
    for i = first, last, 2 do
        if call('HGET', STATE, ARGV[i]) ~= optional(ARGV[i + 1]) then
            return false
        end
    end
    return true
end

local function save_state(first, last)
    for i = first, last, 2 do
        local key, value = ARGV[i], optional(ARGV[i + 1])
        local old = call('HGET', STATE, key)
        meta.state_bytes = meta.state_bytes + (value and #key + #value or 0) - (old and #key + #old or 0)
        if value then
            call('HSET', STATE, key, value)
        else
            call('HDEL', STATE, key)
        end
    end
end

-- `change` is empty, or 16 bytes of key and 8 of content.
local function post(head, json, change)
    if change ~= '' then
        local key, content = string.sub(change, 1, 16), string.sub(change, 17)
        if call('HGET', CONTENTS, key) == content then
            count('items ', -1)
            return count('unchanged ', 1)
        end
        meta.state_bytes = meta.state_bytes + call('HSET', CONTENTS, key, content) * #change
    end
    meta.items, meta.item_bytes = meta.items + 1, meta.item_bytes + #json
    call('ZADD', OUTBOX, meta.item_bytes, int(meta.items) .. '\0' .. head .. '\0' .. json)
end

save_notes(take_list(3))

local verdicts, returned, has_failures = {}, {}, call('EXISTS', FAILED) == 1
while cursor < #ARGV do
    local lease, ending = node .. take(), take()
    local first_detail = take_list(1)
    local first_read, last_read = take_list(2)
    local first_write, last_write = take_list(2)
    local first_entry, last_entry = take_list(2)
    local first_item, last_item = take_list(3)
    local first_note, last_note = take_list(3)
    local first_count, last_count = take_list(2)

    local entry, verdict = call('HGET', LEASES, lease), ACCEPTED
    if not entry then
        verdict = STALE
    elseif not still_holds(first_read, last_read) then
        verdict = CONFLICT
    else
        call('HDEL', LEASES, lease)
        weigh(entry, -1)
        local lane = lane_of(entry)
        returned[lane] = (returned[lane] or 0) + 1
        -- What an earlier run kept of this request is out of date.
        local fingerprint = has_failures and fingerprint_of(entry, ID_LENGTH)
        local failure = fingerprint and call('HGET', FAILED, fingerprint)
        if failure then
            call('ZREMRANGEBYSCORE', FAILURES, failure, failure)
            call('HDEL', FAILED, fingerprint)
        end

        if ending == 'landed' and call('SADD', SEEN, ARGV[first_detail]) == 0 then
            verdict = DUPLICATE
            count('skipped duplicate', 1)
        elseif ending == 'again' then
            enqueue(ARGV[first_detail], tonumber(ARGV[first_detail + 1]))
        elseif ending == 'failed' then
            keep_failure(meta.run, ARGV[first_detail], ARGV[first_detail + 1], ARGV[first_detail + 2])
        end
    end

    if verdict == ACCEPTED then
        for i = first_entry, last_entry, 2 do
            admit(ARGV[i], tonumber(ARGV[i + 1]))
        end
        for i = first_item, last_item, 3 do
            post(ARGV[i], ARGV[i + 1], ARGV[i + 2])
        end
        for i = first_count, last_count, 2 do
            count(ARGV[i], tonumber(ARGV[i + 1]))
        end
        save_notes(first_note, last_note)
        save_state(first_write, last_write)
    end
    verdicts[#verdicts + 1] = verdict
end

for lane, amount in pairs(returned) do
    if call('HINCRBY', HELD, node .. lane, -amount) <= 0 then
        call('HDEL', HELD, node .. lane)
    end
end
return finish(verdicts)
