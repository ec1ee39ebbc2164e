// Reads one config file, and answers with it or with the mistake in it.
import { parentPort, workerData } from 'node:worker_threads';
import { ConfigError, readConfigFile } from './file.js';

try {
  parentPort?.postMessage(readConfigFile(workerData as string));
} catch (error) {
  if (!(error instanceof ConfigError)) throw error;
  parentPort?.postMessage(error.message);
}
