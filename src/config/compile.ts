import type { Contract, Policy } from '../core/policy.js';
import { MINUTE } from '../core/units.js';
import { compileAgent, toAmounts } from './agents.js';
import { compileContract, type ToolSource } from './contracts.js';
import { excerpter } from './excerpt.js';
import { compileSupervisor } from './fleet.js';
import { compileApprovals, compileCanaries, compileHook } from './gates.js';
import { matching } from './glob.js';
import { hookSources } from './hooks.js';
import { narrow } from './narrow.js';
import { ownSources } from './own-tools.js';
import type { Settings } from './schema.js';

const MAX_REMEMBERED = 10_000;
const NO_CONTRACTS: ToolSource = { tools: {}, timeout: 5 * MINUTE };

/** Agents choose the names that are looked up, so the memory is bounded. */
function remembering<T>(): (key: string, compute: () => T) => T {
  const known = new Map<string, T>();
  return (key, compute) => {
    if (known.size >= MAX_REMEMBERED) known.clear();
    return known.getOrInsertComputed(key, compute);
  };
}

export function compilePolicy(settings: Settings, scrub: (text: string) => string): Policy {
  const sources = new Map<string, ToolSource>([
    ...hookSources(settings.hooks),
    ...Object.entries(settings.servers),
  ]);
  for (const [name, source] of ownSources(settings.sdk)) sources.set(name, source);
  const progressSignals = [...sources].flatMap(([server, { tools }]) =>
    Object.keys(tools)
      .filter((tool) => tools[tool]?.progress)
      .map((tool): [string, string] => [server, tool]),
  );
  for (const [provider, { functions, timeout }] of Object.entries(settings.models))
    sources.set(provider, { tools: functions, timeout });
  const contracts = remembering<Contract>();
  const tenants = remembering<ReturnType<Policy['tenantLimits']>>();
  const agents = new Map(
    Object.entries(settings.agents).map(([name, agent]) => [
      name,
      compileAgent(name, agent, progressSignals),
    ]),
  );
  return {
    agents,
    narrow: (agent, bounds) => narrow(agent, bounds, agents),
    supervisor: compileSupervisor(settings.supervisor),
    tenantLimits: (tenant) =>
      tenants(tenant, () => {
        const limits = matching(settings.tenants, tenant).map(([, { daily }]) => daily);
        return limits.length > 0 ? toAmounts(Object.assign({}, ...limits)) : undefined;
      }),
    contract: (server, tool, hints = {}) =>
      contracts(`${hints.readOnly}:${hints.idempotent}:${server}.${tool}`, () => {
        const source = sources.get(server) ?? NO_CONTRACTS;
        // Tool contracts do not apply to resources and prompts, which are always reads.
        const tools = /^(resource|prompt):/.test(tool)
          ? { [tool]: { effect: 'read' as const } }
          : source.tools;
        return compileContract(server, { ...source, tools }, tool, hints, settings.breaker);
      }),
    excerpt: excerpter(settings.journal, scrub),
    retentionMs: settings.journal.retention,
    resumeNeedsSecondOperator: settings.resume.secondOperator,
    approvals: compileApprovals(settings.approvals),
    asksHook: compileHook(settings.policyHook),
    canaries: compileCanaries(settings.canaries),
  };
}
