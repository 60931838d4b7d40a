-- What every script of the store begins with: the keys, the totals, and the queue's few operations.
--
-- An entry is `lane NUL rank flag fingerprint task`, where the rank is 8 hex digits that fall as the priority rises,
-- and the flag is 1 if 16 bytes of fingerprint follow. In the queue, 13 hex digits of id come after the rank, so that
-- the order of the bytes is the order of lending.

local FORMAT = 1
local META,      -- hash: the totals, the current run, and the operator's switches
    QUEUE,       -- sorted set of entries, by their bytes
    READY,       -- sorted set of the lanes that have entries, by rank and then by turn
    WAITING,     -- sorted set of entries, by when they fall due
    INBOX,       -- list of pushed entries
    SEEN,        -- set of fingerprints
    LEASES,      -- hash: a node and its number for the lease -> entry
    HELD,        -- hash: a node and a lane -> how many leases it has there
    NODES,       -- sorted set of nodes, by when they count as dead
    CALLS,       -- hash: node -> the number of its next lease or commit
    VERSIONS,    -- hash: node -> its component, and component -> a number that is higher for a newer one
    COUNTS,      -- hash: the current run's counters
    RUNS,        -- hash: id -> an earlier run, as JSON
    OUTBOX,      -- sorted set of `item NUL head NUL json`, by the bytes of all items up to there
    OUTPUTS,     -- hash: name -> its cursor, as JSON
    FAILURES,    -- sorted set of `run NUL time NUL reason NUL length NUL message entry NUL id`, by id
    FAILED,      -- hash: fingerprint -> the id of its failure
    NOTES,       -- hash: session NUL key -> `order NUL node NUL flag value`
    NOTE_LOG,    -- sorted set of the notes' fields, by when they last changed
    REMOVALS,    -- sorted set of the removed notes' fields, by time
    CONTENTS,    -- hash: an item's key -> a hash of the content that it last had
    PULSES,      -- hash: node -> what it has lately seen, as JSON
    STATE        -- hash: the spider's saved state
    = unpack(KEYS)

local NODE_LENGTH, ID_LENGTH = 16, 13
local call = redis.call

local cursor = 0
local function take()
    cursor = cursor + 1
    return ARGV[cursor]
end
local function take_number()
    return tonumber(take())
end

-- Lua would write a large number with an exponent.
local function int(number)
    return string.format('%.0f', number)
end

local function table_of(list)
    local fields = {}
    for i = 1, #list, 2 do
        fields[list[i]] = list[i + 1]
    end
    return fields
end

local node, lifetime = take(), take_number()
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local stored = table_of(call('HGETALL', META))
if tonumber(stored.format or FORMAT) > FORMAT then
    return redis.error_reply('SILKPEN it has format ' .. stored.format .. ', and this Silkpen reads up to ' .. FORMAT
        .. '. Upgrade Silkpen to use it')
end
-- The totals read as numbers, with 0 for one that isn't set. What is assigned is saved by `finish`.
local meta = setmetatable({}, { __index = function(_, name) return tonumber(stored[name] or 0) end })

local counts, offers = {}, {}
local function count(counter, amount)
    counts[counter] = (counts[counter] or 0) + amount
end

local function is_active()
    return meta.run > 0 and meta.ended == 0
end

local function lane_of(entry)
    local stop = string.find(entry, '\0', 1, true)
    return string.sub(entry, 1, stop - 1), stop
end

local function is_request(entry)
    return string.byte(entry) ~= 0
end

-- `id_length` is 0 for an entry that isn't from the queue.
local function fingerprint_of(entry, id_length)
    local _, stop = lane_of(entry)
    local flag = stop + 9 + id_length
    return string.byte(entry, flag) == 1 and string.sub(entry, flag + 1, flag + 16) or nil
end

local function weigh(entry, sign)
    meta.tasks = meta.tasks + sign
    meta.requests = meta.requests + (is_request(entry) and sign or 0)
    meta.task_bytes = meta.task_bytes + sign * #entry
end

local function rank_of(entry)
    local lane, stop = lane_of(entry)
    return tonumber(string.sub(entry, stop + 1, stop + 8), 16), lane
end

local TURNS = 2 ^ 20
local function offer(lane, rank)
    meta.turn = (meta.turn + 1) % TURNS
    call('ZADD', READY, 'LT', int(rank * TURNS + meta.turn), lane)
end

local function make_due(entry)
    call('ZADD', QUEUE, 0, entry)
    local rank, lane = rank_of(entry)
    offers[lane] = math.min(rank, offers[lane] or rank)
end

local function flush_offers()
    for lane, rank in pairs(offers) do
        offer(lane, rank)
    end
    offers = {}
end

-- `due` is 0 for at once.
local function enqueue(entry, due)
    local _, stop = lane_of(entry)
    meta.last_task = meta.last_task + 1
    entry = string.sub(entry, 1, stop + 8) .. string.format('%013x', meta.last_task) .. string.sub(entry, stop + 9)
    weigh(entry, 1)
    if due > now then
        call('ZADD', WAITING, int(due), entry)
    else
        make_due(entry)
    end
end

local function admit(entry, due)
    local fingerprint = fingerprint_of(entry, 0)
    local is_new = not fingerprint or call('SADD', SEEN, fingerprint) == 1
    if is_request(entry) then
        count(is_new and 'queued ' or 'links duplicate', 1)
    end
    if is_new then
        enqueue(entry, due)
    end
end

local function keep_failure(run, reason, message, entry)
    meta.last_failure = meta.last_failure + 1
    local id, fingerprint = int(meta.last_failure), fingerprint_of(entry, 0)
    -- The id at the end keeps two equal failures apart.
    local record = table.concat({ int(run), int(now), reason, #message, message .. entry, id }, '\0')
    call('ZADD', FAILURES, id, record)
    if fingerprint then
        call('HSET', FAILED, fingerprint, id)
    end
end

-- Puts a node's leases back in the queue.
local function release(owner)
    for _, key in ipairs({ LEASES, HELD }) do
        for field, value in pairs(table_of(call('HGETALL', key))) do
            if string.sub(field, 1, NODE_LENGTH) == owner then
                call('HDEL', key, field)
                if key == LEASES then
                    make_due(value)
                end
            end
        end
    end
    call('HDEL', CALLS, owner)
end

-- Renews this node's life, and buries the dead.
local function beat()
    call('ZADD', NODES, int(now + lifetime), node)
    for _, dead in ipairs(call('ZRANGEBYSCORE', NODES, '-inf', int(now))) do
        release(dead)
        call('ZREM', NODES, dead)
        call('HDEL', VERSIONS, dead)
        call('HDEL', PULSES, dead)
    end
    if meta.since == 0 then
        meta.format, meta.since = FORMAT, now
    end
end

local function is_superseded()
    local function newness(of)
        return tonumber(call('HGET', VERSIONS, call('HGET', VERSIONS, of) or '') or 0)
    end
    local own = newness(node)
    if own > 0 and own < meta.last_version then
        for _, other in ipairs(call('ZRANGEBYSCORE', NODES, int(now), '+inf')) do
            if newness(other) > own then
                return true
            end
        end
    end
    return false
end

-- A node numbers its leases and commits. If the store expects another number, it and the node disagree about the
-- past: an answer was lost, the node was taken for dead, or a failover has undone some writes.
local function is_in_step(number)
    return tonumber(call('HGET', CALLS, node)) == number
end

local function outputs()
    local all = table_of(call('HGETALL', OUTPUTS))
    for name, json in pairs(all) do
        all[name] = cjson.decode(json)
    end
    return all
end

local function flag(truth)
    return truth and 1 or 0
end

local function finish(answer)
    flush_offers()
    for counter, amount in pairs(counts) do
        call('HINCRBY', COUNTS, counter, int(amount))
    end
    for name, value in pairs(meta) do
        call('HSET', META, name, type(value) == 'number' and int(value) or value)
    end
    return answer
end
