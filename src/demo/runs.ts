// How the stories' agents work through the SDK.
import { Firebreak, type Run, type Work } from '../sdk/index.js';
import { connectScript, type ScriptedClient } from './scripted-client.js';
import type { Stage } from './story.js';

export const runAs = async <Output>(stage: Stage, agent: string, name: string, work: Work<Output>) =>
  new Firebreak({ url: stage.url, key: await stage.keyOf(agent) }).run({ name }, work);

/** Lends `work` an MCP client that has the run's own key, so that its calls are the run's. */
export async function using<T>(run: Run, server: string, work: (client: ScriptedClient) => Promise<T>) {
  const client = await connectScript(`${run.url}/mcp/${server}`, { authorization: `Bearer ${run.key}` });
  return work(client).finally(() => client.close());
}
