import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { HttpRequest } from './http-request.js';

test('an error in reading one response is logged, and ends that request alone', async () => {
  const server = createServer((_, response) => response.end('{}')).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const logged = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => {
    logged.mockRestore();
    server.close().closeAllConnections();
  });
  const listener = {
    onFailure: vi.fn(),
    onResponse() {
      throw new RangeError('too deep to read');
    },
  };
  const origin = `http://127.0.0.1:${server.address().port}`;
  new HttpRequest(100, listener).start({ origin, path: '/', method: 'GET', headers: {} });
  await expect.poll(() => logged.mock.calls.join(), { timeout: 5000 }).toContain('too deep to read');
  expect(listener.onFailure.mock.calls).toEqual([[{ cause: 'its response could not be read', sent: true }]]);
});
