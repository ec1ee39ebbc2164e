/** Text as one word of a POSIX shell command, quoted only if it must be. */
export const shellWord = (text: string) =>
  /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;

/** A command with its continued lines joined, and one space wherever it has any. */
export const evenlySpaced = (command: string) =>
  command
    .replaceAll('\\\n', '')
    .replace(/[ \t]+/g, ' ')
    .trim();
