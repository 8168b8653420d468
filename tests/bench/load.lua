-- Sends the lines of a file in turn, and counts the calls that fail or lack the expected text.
local requests, position, expected = {}, 0, nil
local threads = {}
wrong = 0

function setup(thread) table.insert(threads, thread) end

function init(arguments)
  expected = arguments[2]
  local headers = { ["Content-Type"] = "application/json", ["Connection"] = arguments[3] }
  for body in io.lines(arguments[1]) do
    table.insert(requests, body == "" and wrk.format("GET") or wrk.format("POST", nil, headers, body))
  end
end

function request()
  position = position % #requests + 1
  return requests[position]
end

function response(_, _, body)
  if not body:find(expected, 1, true) then wrong = wrong + 1 end
end

function done(summary, latency)
  local errors = summary.errors
  local failed = threads[1]:get("wrong") + errors.connect + errors.read + errors.write + errors.status + errors.timeout
  io.write(string.format("result %d %d %d\n", summary.requests, failed, latency:percentile(99)))
end
