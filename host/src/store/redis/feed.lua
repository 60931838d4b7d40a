-- Takes messages from a scrapy-redis key. They move to KEYS[2], in the same slot, and stay there as a numbered batch
-- until the store has them, so any node can finish what another began.

local feed, taken, done, most = KEYS[1], KEYS[2], ARGV[1], tonumber(ARGV[2])

local last = redis.call('LINDEX', taken, 0)
if last == done then
    redis.call('LTRIM', taken, 0, 0)
end
if redis.call('LLEN', taken) <= 1 then
    local kind, messages = redis.call('TYPE', feed).ok, {}
    if kind == 'list' then
        messages = redis.call('LPOP', feed, most)
    elseif kind == 'set' then
        messages = redis.call('SPOP', feed, most)
    elseif kind == 'zset' then
        local popped = redis.call('ZPOPMAX', feed, most)
        for i = 1, #popped, 2 do
            messages[#messages + 1] = popped[i]
        end
    elseif kind ~= 'none' then
        return redis.error_reply('SILKPEN it is a ' .. kind .. ', and must be a list, a set or a sorted set')
    end
    if #messages == 0 then
        return {}
    end
    -- The clock keeps the numbers rising even if this key is deleted.
    local clock = redis.call('TIME')
    local number = math.max(clock[1] * 1000000 + clock[2], tonumber(last or 0) + 1)
    redis.call('DEL', taken)
    redis.call('RPUSH', taken, string.format('%.0f', number), unpack(messages))
end
return redis.call('LRANGE', taken, 0, -1)
