-- Takes one node's reports on some hosts, and grants it what turns it can. Times are in microseconds.
--
-- A report gives totals, not changes, so the next one makes good a lost call or answer. A host's record is
-- {due, began, penalty, nodes}, and each node's entry has:
--   call, expires      its last report's number, and when it counts as dead
--   held               the slots that it uses or has reserved
--   starting           until when a request that was granted, and must be followed by a gap, may still leave
--   wants, limit, since, patience      its place in line, and when that lapses

local node, call, lifetime, fresh, heartbeat = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4]),
    tonumber(ARGV[5])
local clock = redis.call('TIME')
local now = clock[1] * 1000000 + clock[2]
local max, min = math.max, math.min

local function settle(key, held, starting, hold, penalty, wants, per_host, delay, crawl_delay, wish)
    local stored = redis.call('GET', key)
    local host = stored and cmsgpack.unpack(stored) or { due = 0, began = 0, penalty = 0, nodes = {} }
    local old = host.nodes[node] or { call = 0, starting = 0, wants = 0 }
    if old.call > call then
        return { 0, 0, 0, 0 }
    end
    if hold > 0 then
        host.due = max(host.due, now + hold)
    end
    if penalty >= 0 then
        host.penalty = penalty
    end

    local mine = { call = call, expires = now + lifetime, starting = starting > 0 and old.starting or 0, wants = 0 }
    local since = old.wants > 0 and old.patience > now and old.since or now
    local taken, ahead, limit, is_starting, is_alone = held, 0, per_host, mine.starting > now, true
    for id, other in pairs(host.nodes) do
        if other.expires <= now then
            host.nodes[id] = nil
        elseif id ~= node then
            local is_waiting = other.wants > 0 and other.patience > now
            if is_waiting and other.since < since then
                ahead, limit = ahead + other.wants, min(limit, other.limit)
            end
            taken = taken + other.held
            is_starting = is_starting or other.starting > now
            is_alone = is_alone and other.held == 0 and not is_waiting
        end
    end

    -- A node may pass those ahead of it only with slots that they don't need, and if it won't make them wait.
    local gap, wait = delay + host.penalty, max(host.due - now, host.began + crawl_delay - now, 0)
    local granted = 0
    if wait == 0 and not is_starting and (gap == 0 or ahead == 0) then
        granted = max(min(wants, limit - taken - ahead, gap > 0 and 1 or wants), 0)
    end
    if granted > 0 then
        host.began, since = now, now
        if gap > 0 then
            host.due, mine.starting, wait = now + gap, now + fresh + gap, gap
        end
    end
    if granted < wants then
        mine.wants, mine.limit, mine.since = wants - granted, gap > 0 and 0 or per_host, since
        mine.patience = now + min(wait, heartbeat) + fresh
    end

    local reserved = is_alone and gap == 0 and wait == 0 and granted == wants and wish or 0
    mine.held = max(held + granted, reserved)
    host.nodes[node] = mine
    local life = max(lifetime, host.due + host.penalty - now)
    redis.call('SET', key, cmsgpack.pack(host), 'PX', math.ceil(life / 1000))
    return { granted, reserved, wait, host.penalty }
end

local answers = {}
for i, key in ipairs(KEYS) do
    local figures = {}
    for j = 1, 9 do
        figures[j] = tonumber(ARGV[5 + (i - 1) * 9 + j])
    end
    answers[i] = settle(key, unpack(figures))
end
return answers
