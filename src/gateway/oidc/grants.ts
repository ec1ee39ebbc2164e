// Says who a verified token stands for. Only the config grants anything: a claim just picks a rule.
import { glob } from '../../config/glob.js';
import type { OidcSettings } from '../../config/oidc.js';
import type { Policy } from '../../core/policy.js';
import type { TokenGrant } from '../../core/subjects.js';
import { BadToken, type Claims, MAX_NAME_LENGTH } from './issuer.js';

/** A valid token that stands for nobody. */
export class NoGrant extends Error {}

function valuesOf(claims: Claims, name: string): string[] {
  const value = claims[name];
  if (name === 'scope' && typeof value === 'string') return value.split(' ');
  const isPlain = (each: unknown) => ['string', 'number', 'boolean'].includes(typeof each);
  return [value].flat().filter(isPlain).map(String);
}

function ruleFor<Rule extends { claims: Record<string, string> }>(claims: Claims, rules: Rule[] = []): Rule {
  const rule = rules.find((each) =>
    Object.entries(each.claims).every(([name, pattern]) => valuesOf(claims, name).some(glob(pattern))),
  );
  if (rule) return rule;
  throw new NoGrant(`The token of ${JSON.stringify(claims.sub)} matches no rule under \`oidc\`.`);
}

function nameIn(claims: Claims, claim: string): string {
  const [name, ...others] = valuesOf(claims, claim);
  if (name && name.length <= MAX_NAME_LENGTH && others.length === 0) return name;
  throw new NoGrant(`This token needs one name, of up to ${MAX_NAME_LENGTH} characters, in "${claim}".`);
}

export function agentGrant(claims: Claims, { agents }: OidcSettings, policy: Policy): TokenGrant {
  const { agent, tenantClaim } = ruleFor(claims, agents?.rules);
  const tenant = tenantClaim === undefined ? undefined : nameIn(claims, tenantClaim);
  if (tenant !== undefined && !policy.agents.get(agent)?.serves(tenant))
    throw new NoGrant(`${agent} does not serve the tenant ${JSON.stringify(tenant)}.`);
  return { role: 'agent', subject: claims.sub, holder: agent, tenant };
}

export function operatorGrant(claims: Claims, { agents, operators }: OidcSettings): TokenGrant {
  if (agents && valuesOf(claims, 'aud').includes(agents.audience))
    throw new BadToken("is also for the agents' audience, so an agent may hold it");
  const { access } = ruleFor(claims, operators?.rules);
  // The prefix keeps the issuer from naming anyone after the first operator, or the monitor.
  const holder = `oidc:${nameIn(claims, operators?.nameClaim ?? 'sub')}`;
  // An agent that acts for a person has that person's `sub`, and revoking it must not lock them out.
  return { role: 'operator', subject: `oidc:${claims.sub}`, holder, access };
}
