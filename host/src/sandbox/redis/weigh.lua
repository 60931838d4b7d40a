-- Runs the command from ARGV[3] on, and withholds a reply that weighs more than ARGV[1]. Each value weighs its
-- length and ARGV[2].
local overhead = tonumber(ARGV[2])

local function weight(reply)
    if type(reply) ~= 'table' then
        return overhead + (type(reply) == 'string' and #reply or 0)
    end
    local sum = 0
    for _, part in ipairs(reply) do
        sum = sum + weight(part)
    end
    return sum
end

local reply = redis.pcall(unpack(ARGV, 3))
if weight(reply) > tonumber(ARGV[1]) then
    return redis.error_reply('TOOLARGE the reply was withheld')
end
return reply
