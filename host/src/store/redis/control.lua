-- All that is seldom asked: nodes coming and going, runs, the operator's commands, and failures.

local KEPT_RUNS, PAGE = 1000, 1000
local operations = {}

local function standing()
    local has_work = is_active() or meta.start_asked == 1 or call('EXISTS', INBOX) == 1
    return { now, meta.since > 0 and meta.since or now, meta.seeded_end, flag(has_work), meta.paused, flag(is_superseded()) }
end

local function current_run()
    local run = { int(meta.run), int(meta.started), int(meta.ended), rawget(meta, 'cut') or stored.cut or '' }
    for _, part in ipairs(call('HGETALL', COUNTS)) do
        run[#run + 1] = part
    end
    return run
end

local function end_run(run, cut)
    if meta.run ~= run or not is_active() then
        return true
    elseif cut ~= '' then
        count('skipped ' .. cut, meta.requests)
        call('UNLINK', QUEUE, READY, WAITING, LEASES, HELD)
        meta.tasks, meta.requests, meta.task_bytes = 0, 0, 0
    elseif meta.tasks > 0 or call('EXISTS', INBOX) == 1 then
        return false
    end
    meta.ended, meta.cut = now, cut
    if meta.seeded == 1 then
        meta.seeded_end = now
    end
    return true
end

-- A node repeats its version with each beat, since it is forgotten while the node is taken for dead.
function operations.beat()
    local version, is_redeployed = take(), take() == '1'
    beat()
    if version ~= '' then
        if is_redeployed or call('HEXISTS', VERSIONS, version) == 0 then
            meta.last_version = meta.last_version + 1
            call('HSET', VERSIONS, version, int(meta.last_version))
        end
        call('HSET', VERSIONS, node, version)
    end
    return 1
end

function operations.release()
    release(node)
    return 1
end

function operations.share_pulse()
    -- Nothing would ever remove that of a node that has been buried.
    return call('ZSCORE', NODES, node) and call('HSET', PULSES, node, take()) or 0
end

function operations.pulses()
    local pulses = {}
    for _, living in ipairs(call('ZRANGEBYSCORE', NODES, int(now), '+inf')) do
        pulses[#pulses + 1] = call('HGET', PULSES, living) or nil
    end
    return pulses
end

operations.standing = standing

function operations.open()
    local start, opening = take(), take()
    beat()
    local is_due, resumed = opening == 'always' or tonumber(opening) == meta.seeded_end, is_active()
    if meta.paused == 1 or is_superseded() or not (is_due or standing()[4] == 1) then
        return false
    elseif not resumed then
        if meta.run > 0 then
            call('HSET', RUNS, int(meta.run), cjson.encode(current_run()))
            call('HDEL', RUNS, int(meta.run + 1 - KEPT_RUNS))
        end
        call('UNLINK', SEEN, COUNTS)
        meta.run, meta.started, meta.ended, meta.cut = meta.run + 1, now, 0, ''
        meta.seeded, meta.start_asked = flag(is_due or meta.start_asked == 1), 0
    end
    if meta.seeded == 1 then
        admit(start, 0)
    end
    return { meta.run, meta.started, flag(resumed) }
end

operations['end'] = function()
    return flag(end_run(take_number(), take()))
end

-- A batch from a feed has a number, so that taking it in twice does no harm.
function operations.push()
    local feed, batch = take(), take_number()
    if batch > 0 then
        if batch <= meta['feed ' .. feed] then
            return 0
        end
        meta['feed ' .. feed] = batch
    end
    while cursor < #ARGV do
        local entry, reason = take(), take()
        if reason == '' then
            call('RPUSH', INBOX, entry)
        else
            -- It was never one of a run's requests.
            keep_failure(0, reason, take(), entry)
        end
    end
    return 1
end

function operations.zone()
    local proposal = take()
    if not stored.zone and proposal ~= '' then
        meta.zone = proposal
    end
    return stored.zone or rawget(meta, 'zone') or false
end

function operations.start()
    if is_active() and meta.seeded == 1 then
        return 0
    end
    meta.start_asked = 1
    return 1
end

function operations.pause()
    local was = meta.paused
    meta.paused = take_number()
    return flag(was ~= meta.paused)
end

function operations.forget_state()
    meta.state_bytes = 0
    return flag(call('UNLINK', STATE, CONTENTS) > 0)
end

function operations.forget_sessions()
    meta.session_resets = meta.session_resets + 1
    return flag(call('UNLINK', NOTES, NOTE_LOG, REMOVALS) > 0)
end

function operations.forget_run()
    end_run(meta.run, take())
    call('UNLINK', SEEN, INBOX, FAILURES, FAILED)
    meta.format, meta.since, meta.seeded_end, meta.start_asked = FORMAT, now, 0, 0
    return 1
end

function operations.runs()
    local runs = {}
    for id = meta.run, math.max(1, meta.run - math.min(take_number(), KEPT_RUNS) + 1), -1 do
        local json = id < meta.run and call('HGET', RUNS, int(id))
        runs[#runs + 1] = id == meta.run and current_run() or json and cjson.decode(json) or nil
    end
    return runs
end

function operations.status()
    local all = {}
    for name, output in pairs(outputs()) do
        local backlog = (output.removed_items or meta.items) - output.items
        all[#all + 1] = { name, backlog, flag(output.removed_items), output.error or false }
    end
    return { standing(), meta.run > 0 and current_run() or false, all, call('LLEN', INBOX), call('ZCOUNT', NODES, int(now), '+inf') }
end

function operations.failures()
    return call('ZRANGEBYSCORE', FAILURES, '(' .. take(), '+inf', 'LIMIT', 0, PAGE)
end

function operations.remedy()
    local is_retry = take() == 'retry'
    while cursor < #ARGV do
        local id = take()
        local record = call('ZRANGEBYSCORE', FAILURES, id, id)[1]
        if record then
            local run, reason, length, at = string.match(record, '^(%d+)%z%d+%z(%Z+)%z(%d+)%z()')
            local entry = string.sub(record, at + length, -#id - 2)
            call('ZREM', FAILURES, record)
            call('HDEL', FAILED, fingerprint_of(entry, 0) or '')
            if is_retry and meta.run == 0 then
                call('RPUSH', INBOX, entry)
            elseif is_retry and tonumber(run) == meta.run then
                count((is_request(entry) and 'failed ' or 'failed-steps ') .. reason, -1)
                enqueue(entry, 0)
            elseif is_retry then
                admit(entry, 0)
            end
        end
    end
    if meta.tasks > 0 and not is_active() then
        meta.ended, meta.cut, meta.seeded = 0, '', 0
    end
    return 1
end

return finish(operations[take()]())
