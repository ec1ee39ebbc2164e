// Loaded into a gateway, which then freezes or dies at the worst moment of a call that asks it to.
import { revokeKey } from '../../dist/core/keys.js';
import { Gateway } from '../../dist/gateway/gateway.js';

const { cutIfBarred, propose } = Object.getOwnPropertyDescriptors(Gateway.prototype);

/** Unlike SIGSTOP this ends by itself, whatever becomes of the test. */
function freezePast(lease) {
  while (lease.isHeld) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
}

Gateway.prototype.cutIfBarred = function (flight) {
  cutIfBarred.value.call(this, flight);
  if (flight.call.run.name === 'freeze-before-sending') freezePast(this.lease);
};

Gateway.prototype.propose = function (...args) {
  const [{ argsText, keyHash }] = args;
  // All that is left of a revocation that did not list this run's key, and died before its second look.
  const revokeIssuer = () =>
    void this.store.insist((state) => revokeKey(state, state.get('key', keyHash).issuer, 'test'));
  if (argsText.includes('revoke-issuer-first')) revokeIssuer();
  const flight = propose.value.apply(this, args);
  if (argsText.includes('revoke-issuer-once-admitted')) revokeIssuer();
  if (flight.call.run.name === 'die-before-answering')
    void flight.answer.then(() => process.kill(process.pid, 'SIGKILL'));
  if (flight.call.run.name === 'freeze-once-admitted')
    this.store.events.on('entry', ({ call }) => call === flight.call.id && freezePast(this.lease));
  return flight;
};
