import { setTimeout as sleep } from 'node:timers/promises';
import { type JsonObject, objectOr, textOr } from '../../core/json.js';
import { SECOND } from '../../core/units.js';
import { notificationText } from '../jsonrpc.js';
import { type Era, IMPLEMENTATION, NEW_VERSION, OLD_VERSIONS } from '../protocol.js';
import type { Connection } from './connection.js';
import { query, ServerFailure } from './query.js';

/** Some old servers ignore a method that they do not know, instead of refusing it. */
const PROBE_MS = 2 * SECOND;

/** Declared for every agent that may come. One that cannot answer gives the server an error. */
const CLIENT_CAPABILITIES = { elicitation: { form: {}, url: {} }, sampling: {} };

function adopt(
  connection: Connection,
  era: Era,
  version: string,
  { capabilities, instructions }: JsonObject = {},
) {
  connection.era = era;
  connection.headers = { 'mcp-protocol-version': version };
  connection.capabilities = objectOr(capabilities);
  connection.instructions = textOr(instructions);
}

async function discover(connection: Connection): Promise<JsonObject> {
  adopt(connection, 'new', NEW_VERSION);
  const { value } = await query(connection, 'server/discover');
  if (Array.isArray(value.supportedVersions) && value.supportedVersions.includes(NEW_VERSION)) return value;
  throw new Error(`it does not speak MCP ${NEW_VERSION}`);
}

async function initialize(connection: Connection): Promise<void> {
  connection.era = 'old';
  connection.headers = {};
  const params = {
    protocolVersion: OLD_VERSIONS[0],
    capabilities: CLIENT_CAPABILITIES,
    clientInfo: IMPLEMENTATION,
  };
  const { value } = await query(connection, 'initialize', params);
  const version = OLD_VERSIONS.find((known) => known === value.protocolVersion);
  if (!version)
    throw new Error(`it speaks MCP ${JSON.stringify(value.protocolVersion)}, which Firebreak does not`);
  adopt(connection, 'old', version, value);
  await connection.send(notificationText('notifications/initialized'));
  connection.transport.listen?.(connection.headers);
}

/** Agrees on an era and a version. `auto` prefers the new era. */
export async function shakeHands(connection: Connection, era: Era | 'auto'): Promise<void> {
  if (era === 'old') return initialize(connection);
  const discovery = discover(connection).then(
    (found) => ({ found }),
    (error: unknown) => ({ error }),
  );
  const probe = () => Promise.race([discovery, sleep(PROBE_MS, {}, { ref: false })]);
  let probed: { found?: JsonObject; error?: unknown } = await (era === 'new' ? discovery : probe());
  if (!probed.found) {
    const isDown =
      !connection.isOpen ||
      (probed.error instanceof ServerFailure && !probed.error.failure.status && !probed.error.failure.sent);
    if (era === 'new' || isDown) throw probed.error ?? new Error('it closed the connection');
    try {
      return await initialize(connection);
    } catch (error) {
      // A new-era server that was only slow to start answers the probe, and refuses `initialize`.
      probed = await probe();
      if (!probed.found) throw error;
    }
  }
  adopt(connection, 'new', NEW_VERSION, probed.found);
}
