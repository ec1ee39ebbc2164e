import type { Config } from '../config/load.js';
import { type JsonObject, objectOr, textOr } from '../core/json.js';
import { itemsOf, membersOf, objectText, withMembers } from '../core/json-text.js';
import type { Agent } from '../core/policy.js';
import { spellingsOf } from './functions.js';
import { Prompt } from './prompt.js';

/** Whether a contract says that this function, or the tool that it stands for, only reads. */
function isRead({ policy, settings }: Config, agent: Agent, provider: string, name: string): boolean {
  const reads = (source: string, tool: string) => policy.contract(source, tool).effect === 'read';
  if (reads(provider, name)) return true;
  return Object.keys(settings.servers).some((server) =>
    spellingsOf(name)
      .map((each) => (each.startsWith(`${server}_`) ? each.slice(server.length + 1) : each))
      .some((tool) => agent.mayCall(server, tool) && reads(server, tool)),
  );
}

/** The same request for the local model, which is offered the declared reads and no other tool. */
export function forLocalModel(prompt: Prompt, model: string, config: Config, agent: Agent, provider: string) {
  const members = new Map(prompt.members).set('model', JSON.stringify(model));
  /** A namespace holds tools, and so can an item of the conversation. */
  const narrowed = (text: string, value: JsonObject) =>
    Array.isArray(value.tools)
      ? withMembers(text, { tools: `[${readsOf(membersOf(text).get('tools') as string).join()}]` })
      : text;
  const readsOf = (list: string): string[] =>
    itemsOf(list).flatMap((text) => {
      const tool = objectOr(JSON.parse(text) as JsonObject);
      const name = textOr(tool.name ?? objectOr(tool.function).name) ?? '';
      return tool.type === 'namespace' || isRead(config, agent, provider, name) ? narrowed(text, tool) : [];
    });

  const { api, body, items, itemTexts } = prompt;
  if (items.some((item) => objectOr(item).tools))
    members.set(
      api.history,
      `[${itemTexts.map((text, index) => narrowed(text, objectOr(items[index]))).join()}]`,
    );
  const reads = Array.isArray(body.tools) ? readsOf(members.get('tools') as string) : [];
  members.set('tools', `[${reads.join()}]`);
  for (const name of ['tool_choice', 'functions', 'function_call']) members.delete(name);
  if (reads.length === 0) for (const name of ['tools', 'parallel_tool_calls']) members.delete(name);
  return Prompt.from(api, objectText(members));
}
