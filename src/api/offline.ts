import { loadConfigOffline } from '../config/load.js';
import { CommandError } from '../core/refusal.js';
import { removeDeadPredecessor } from '../gateway/cluster/predecessor.js';
import { FIRST_OPERATOR, loadSecret } from '../gateway/first-start.js';
import { Gateway } from '../gateway/gateway.js';
import { log } from '../gateway/log.js';
import { openStore } from '../store/open.js';
import { raiseAlerts } from '../telemetry/alerts/raise.js';
import type { Channel } from './client.js';
import { type Operation, type Operations, type OperatorContext, perform } from './operation.js';
import { operatorOperations } from './operator/operations.js';

const HALTING_ROUTES = new Set(['POST /api/stop', 'POST /api/quarantine']);
const ELSEWHERE =
  'If one is running, run this as its user, with its config and environment, or set FIREBREAK_ADMIN_URL and FIREBREAK_ADMIN_TOKEN.';

/** Another user or another `store` leads to other files, where a stop would succeed and stop nothing. */
async function requireServed({ store, config }: Gateway): Promise<void> {
  const [token] = await store.list('key', { where: { role: 'operator', holder: FIRST_OPERATOR }, limit: 1 });
  if (token) return;
  throw new CommandError(
    'conflict',
    `Nothing was stopped: no gateway has ever run on ${store.peers ? 'this database' : `the store in ${config.home}`}. ${ELSEWHERE} To start one stopped, use \`serve --stopped\`.`,
  );
}

/** The operator API with no gateway running: the same operations, on a store that this process opens. */
export async function openOffline(configPath: string): Promise<Channel> {
  const config = loadConfigOffline(configPath);
  const store = await openStore(config);
  try {
    const gateway = new Gateway(config, store);
    const context = { gateway, secret: loadSecret(config.home), by: FIRST_OPERATOR };
    raiseAlerts(gateway);
    await removeDeadPredecessor(gateway);
    return { send: (route, input) => send(route, input, context), close: () => store.close() };
  } catch (error) {
    await store.close();
    throw error;
  }
}

const asJson = (value: unknown): unknown => JSON.parse(JSON.stringify(value ?? {}));

async function send(route: string, input: object | undefined, context: OperatorContext): Promise<unknown> {
  const { gateway } = context;
  const operations: Operations<OperatorContext> = operatorOperations;
  const isHalting = HALTING_ROUTES.has(route);
  if (isHalting) await requireServed(gateway);
  const output = await perform(operations[route] as Operation<OperatorContext>, asJson(input), context);
  if (isHalting && !gateway.store.peers)
    log(
      `No gateway is running on the store in ${gateway.config.home}, so this holds from its next start. ${ELSEWHERE}`,
    );
  return asJson(output);
}
