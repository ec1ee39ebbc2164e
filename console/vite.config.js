import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { defineConfig } from 'vite';

/** The gateway serves a file's `.gz` twin to a browser that takes it, and spends no time on compressing. */
const precompress = {
  name: 'precompress',
  writeBundle({ dir }, bundle) {
    for (const { fileName, code, source } of Object.values(bundle))
      if (/\.(js|css)$/.test(fileName)) writeFileSync(join(dir, `${fileName}.gz`), gzipSync(code ?? source));
  },
};

export default defineConfig({
  logLevel: 'warn',
  plugins: [precompress],
  build: {
    outDir: '../dist/console',
    emptyOutDir: true,
    // The content security policy allows no data: URL.
    assetsInlineLimit: 0,
    license: { fileName: 'licenses.md' },
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
});
