import { spawnSync } from "node:child_process"

// Passes one event to sca. If sca is gone, slow or damaged, the answer is empty.
function ask(event) {
  try {
    const input = JSON.stringify(event)
    return JSON.parse(spawnSync(SCA[0], SCA.slice(1), { input, timeout: 10000 }).stdout.toString())
  } catch {
    return {}
  }
}
