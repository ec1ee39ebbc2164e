import { expect, test, vi } from 'vitest';
import { Connection } from './connection.js';

/** A connection to a process, with one request under way. */
function requesting(method) {
  const sent = [];
  const send = ({ text }) => {
    sent.push(JSON.parse(text).method);
    return { hasLeft: () => true, abort() {} };
  };
  const listener = { scrub: (text) => text, onNotification() {} };
  const connection = new Connection(() => ({ kind: 'stdio', send }), listener);
  const done = vi.fn();
  return { connection, sent, done, pending: connection.request({ method, params: new Map() }, done) };
}

test.each([
  ['subscriptions/listen', 1],
  ['tools/call', 0],
])("a server's cancel ends %s %i times", (method, times) => {
  const { connection, done } = requesting(method);
  connection.onMessage('{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}');
  expect(done).toHaveBeenCalledTimes(times);
});

test.each([
  ['initialize', []],
  ['tools/list', ['notifications/cancelled']],
])('giving up on %s sends %j', (method, more) => {
  const { pending, sent } = requesting(method);
  pending.cancel(false);
  expect(sent).toEqual([method, ...more]);
});
