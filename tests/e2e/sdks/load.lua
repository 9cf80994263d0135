-- For one connection. It stops after an answer, so that no request is left out of wrk's count.
function delay()
  return 10
end

function response()
  if io.open("stop") then
    wrk.thread:stop()
    io.stderr:write("stopped\n")
  end
end
