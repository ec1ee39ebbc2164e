// The server lists of Claude Code, Claude Desktop, Cursor and VS Code.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import { ConfigError, pasteMistake, readText } from '../../config/file.js';
import { isObject, type Json, type JsonObject, objectOr } from '../../core/json.js';

export interface ClientFile {
  path: string;
  /** What the client calls its list. */
  listKey: 'mcpServers' | 'servers';
  servers: JsonObject;
  /** The project that the client starts its servers in. */
  workspace: string;
  /** VS Code's defaults for `${input:ID}`. */
  inputDefaults: Map<string, string>;
}

function readJsonc(path: string): JsonObject {
  const text = readText(path).replace(/\r\n?/g, '\n');
  if (!text.trim()) throw new ConfigError(`${path} is empty.`);
  const errors: ParseError[] = [];
  const value = parse(text, errors, { allowTrailingComma: true }) as Json;
  const [error] = errors;
  if (!error) return objectOr(value);
  const problem = printParseErrorCode(error.error)
    .replace(/\B[A-Z]/g, ' $&')
    .toLowerCase();
  throw new ConfigError(
    pasteMistake(path, text, error.offset) ??
      `${path}:${text.slice(0, error.offset).split('\n').length}: this is not JSON: ${problem}.`,
  );
}

function workspaceOf(path: string): string {
  const folder = dirname(path);
  if (basename(path) === '.mcp.json') return folder;
  const isInProject = ['.vscode', '.cursor'].includes(basename(folder)) && dirname(folder) !== homedir();
  return isInProject ? dirname(folder) : process.cwd();
}

export function readClientFile(given: string): ClientFile {
  const path = resolve(given);
  const file = readJsonc(given);
  const workspace = workspaceOf(path);
  // VS Code's settings.json holds under `mcp` what its mcp.json holds at the top.
  const vsCode = isObject(file.mcp) ? file.mcp : file;
  // Claude Code keeps a project's own servers under its path, and they win over the user's.
  const projects = objectOr(file.projects);
  const servers = {
    ...objectOr(vsCode.servers),
    ...objectOr(file.mcpServers),
    ...objectOr(objectOr(projects[workspace]).mcpServers),
  };
  if (Object.keys(servers).length === 0) {
    const others = Object.keys(projects).filter(
      (project) => Object.keys(objectOr(objectOr(projects[project]).mcpServers)).length > 0,
    );
    const hint =
      others.length > 0
        ? `for this folder. Run init in one of: ${others.join(', ')}`
        : 'under `mcpServers` or `servers`';
    throw new ConfigError(`${given} lists no server ${hint}.`);
  }
  const inputs = (Array.isArray(vsCode.inputs) ? vsCode.inputs : []).map((input) => objectOr(input));
  const inputDefaults = new Map(
    inputs.flatMap(({ id, default: value }) =>
      typeof id === 'string' && typeof value === 'string' ? [[id, value] as const] : [],
    ),
  );
  return {
    path,
    listKey: isObject(vsCode.servers) ? 'servers' : 'mcpServers',
    servers,
    workspace,
    inputDefaults,
  };
}

/** The files with servers in them, in the places where these clients keep them. */
export function findClientFiles(): string[] {
  const applications =
    process.platform === 'darwin'
      ? join(homedir(), 'Library', 'Application Support')
      : join(homedir(), '.config');
  const places = [
    ...['.mcp.json', '.cursor/mcp.json', '.vscode/mcp.json'].map((file) => resolve(file)),
    ...['.claude.json', '.cursor/mcp.json'].map((file) => join(homedir(), file)),
    ...['Claude/claude_desktop_config.json', 'Code/User/mcp.json'].map((file) => join(applications, file)),
  ];
  return [...new Set(places)].filter((path) => {
    try {
      return existsSync(path) && readClientFile(path);
    } catch {
      return false;
    }
  });
}
