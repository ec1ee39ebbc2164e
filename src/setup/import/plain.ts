// A secret can look like anything, so a value stays in the config only if it plainly is not one.
import { existsSync } from 'node:fs';
import { SECRET_NAME } from '../../config/secrets.js';

/** Too loose for scrubbing results, where a wrong guess does harm. */
const DOUBTFUL_NAME = /pass|pwd|bearer|session|sign|licen[cs]e|(^|[^a-z])(pat|pw|pin|dsn)($|[^a-z])/i;
/** Short options that often carry one. */
const SECRET_OPTION = /^-[aktpuP]/;
const SETTING_NAME =
  /(^|[_-])(env|level|mode|debug|port|host|region|profile|timeout|lang|tz|transport|accept|type|version)$/i;
const PLAIN_WORD =
  /^(?:\p{Lu}?[\p{Ll}\p{Lo}]{1,24}(?:[A-Z][a-z]{2,12}){0,3}|[A-Z]{1,14})?\d{0,2}$|^\d{1,5}$/u;

export const isSecretName = (name: string) => SECRET_NAME.test(name) || DOUBTFUL_NAME.test(name);
const isSettingName = (option: string) => option.startsWith('-') && SETTING_NAME.test(option);
export const isSecretOption = (arg: string) =>
  /^--?[\w-]+$/.test(arg) && (isSecretName(arg) || (arg.length === 2 && SECRET_OPTION.test(arg)));

/** Made of words and small numbers only, as package names, options and most paths are. */
export const isWords = (text: string) => text.split(/[-_./@~,\s]/).every((word) => PLAIN_WORD.test(word));

const isPath = (text: string) => /^(~|\.{1,2})?\//.test(text) && (isWords(text) || existsSync(text));

export function isPlainUrl(text: string): boolean {
  const url = URL.parse(text);
  if (!url?.host || url.username || url.password || url.search || url.hash) return false;
  return isWords(url.pathname) && !/[a-z\d]{21}/.test(url.hostname);
}

/** The value of an environment variable or a header. */
export function isPlainSetting(name: string, value: string): boolean {
  if (value === '' || /^(true|false)$/i.test(value)) return true;
  return (
    !isSecretName(name) &&
    (isPath(value) || isPlainUrl(value) || (SETTING_NAME.test(name) && /^[\w./,+-]{1,40}$/.test(value)))
  );
}

/** What a command line says that is not a value: launchers, subcommands, and names of servers. */
const COMMAND_WORD =
  /^(run|exec|dlx|x|tool|serve|server|start|stdio|http|sse|gateway|compose|npx|uvx?|node|python3?|true|false|\d{1,5})$|(^|[^a-z])(mcp|server)($|[^a-z])/i;
const NAMES_A_PROGRAM = /^(-y|--yes|-m|--from|--with|--package|run|exec|dlx)?$/;

/** A bare word may be a subcommand or a password. Only its place, or a package's or file's shape, tells. */
export const mayBePassword = (text: string, previous: string) =>
  !/^[-.~@]|\/|\.([cm]?[jt]s|py|jar|json|ya?ml|toml|db|sqlite)$|@(latest|\d[\d.]*)$/.test(text) &&
  !COMMAND_WORD.test(text) &&
  !NAMES_A_PROGRAM.test(previous) &&
  !isSettingName(previous) &&
  !(/^(-e|--env)$/.test(previous) && /^[A-Z][A-Z\d_]*$/.test(text));

export function isPlainArgument(text: string): boolean {
  if (isPath(text) || isPlainUrl(text) || /^[A-Z]+(_[A-Z]+)+$|^--[a-z]+(-[a-z]+)*$/.test(text)) return true;
  // `-pSwordfish`, `hunter2`, `my-secret`, and a whole shell command or a phrase.
  if (/^-[aktpuP].{3}|^[a-z]+\d+$|secret|passw|token|\s/i.test(text)) return false;
  return isWords(text.replace(/:(latest|v?\d+(\.\d+)*)$/, ''));
}
