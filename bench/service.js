import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

const START_TIMEOUT_MS = 20_000;
const STDERR_KEPT_CHARS = 2000;
/** Firebreak sets this itself. Without it, a peer loses its compiled code while it waits for its turn. */
const KEEP_COMPILED = '--memory-reducer-gc-count=0';

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

async function isListening(port) {
  const socket = connect(port, '127.0.0.1');
  try {
    await once(socket, 'connect');
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}

/** Runs Node with `argsFor(port)` and PORT set, and waits until it listens. */
export async function startService(argsFor, env) {
  const port = await freePort();
  const args = argsFor(`${port}`);
  const child = spawn(process.execPath, [KEEP_COMPILED, ...args], {
    env: { ...process.env, ...env, PORT: `${port}` },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  let stderr = '';
  child.stderr.on('data', (chunk) => {
    stderr = (stderr + chunk).slice(-STDERR_KEPT_CHARS);
  });
  // A stdio upstream ends when its proxy does, and 'close' waits for it: it shares this stderr.
  const closed = once(child, 'close');
  async function stop() {
    child.kill('SIGKILL');
    await closed;
  }

  const deadline = AbortSignal.timeout(START_TIMEOUT_MS);
  while (!(await isListening(port))) {
    if (child.exitCode !== null || deadline.aborted) {
      await stop();
      throw new Error(`node ${args.join(' ')} did not start listening.\n${stderr}`);
    }
    await sleep(50);
  }
  return { url: `http://127.0.0.1:${port}`, pid: child.pid, stop };
}
