// One tick of the event loop reads every socket that is ready, prepares all that they brought, and commits it.
// So each step is taken for many calls in a row, while its code is in the processor's caches.
// Between two system calls, the same step costs several times more.

let tick: { read: Promise<void>; prepared: Promise<void> } | undefined;

// Node runs every promise that one immediate has unblocked before it starts the next.
const current = () =>
  (tick ??= {
    read: new Promise((resolve) => setImmediate(resolve)),
    prepared: new Promise((resolve) => setImmediate(() => resolve((tick = undefined)))),
  });

export const socketsRead = (): Promise<void> => current().read;

export const callsPrepared = (): Promise<void> => current().prepared;
