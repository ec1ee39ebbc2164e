import { placeIn, readConfigFile } from '../../config/file.js';
import { configFrom } from '../../config/load.js';
import { type AskGateway, survey } from '../survey.js';
import { inspectContracts } from './contracts.js';
import type { Finding, Inspection } from './finding.js';
import { inspectManifests } from './manifests.js';
import { inspectServers, suggestContracts } from './servers.js';

const INSPECTIONS: Inspection[] = [inspectServers, inspectContracts, inspectManifests, suggestContracts];
const LEVELS = ['error', 'warning', 'suggestion'];

export interface Reported extends Omit<Finding, 'path'> {
  /** The setting, as dotted keys. */
  id: string;
  /** `file:line` */
  place: string;
}

/** Holds a config against its live servers. `more` are inspections that need something else, such as the journal. */
export async function check(path: string, more: Inspection[] = [], askGateway?: AskGateway) {
  const file = readConfigFile(path);
  const config = configFrom(file);
  const servers = await survey(config, askGateway);
  const findings: Reported[] = [];
  for (const inspect of [...INSPECTIONS, ...more]) {
    for (const { path: keys, ...finding } of await inspect(config, servers)) {
      findings.push({ id: keys.join('.'), place: placeIn(file, keys), ...finding });
    }
  }
  findings.sort((a, b) => LEVELS.indexOf(a.level) - LEVELS.indexOf(b.level));
  const tools = [...servers.values()].reduce((sum, surveyed) => sum + (surveyed.tools?.size ?? 0), 0);
  return { findings, servers: servers.size, tools };
}
