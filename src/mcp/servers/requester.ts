import type { JsonObject } from '../../core/json.js';
import type { Members } from '../../core/json-text.js';

/** The agent's end of a request: where the server's progress, logs and questions go. */
export interface Requester {
  readonly capabilities: JsonObject;
  /** Unset if it wants no log messages. */
  readonly logLevel?: string;
  /** Set if it chose that level itself. */
  readonly askedLogLevel?: string;
  notify(method: string, params: string): void;
  progress(params: string): void;
  /** Puts requests to the agent's client, and gives the results under the same keys. Rejects with an RpcError. */
  ask(requests: Members): Promise<Members>;
}

/** A request on its way to a server. */
export interface Request {
  method: string;
  params: Members;
  /** What `Mcp-Name` and `Mcp-Param-*` must say, if the server is new-era. */
  mirrored?: () => Record<string, string>;
  requester?: Requester;
  /** Whether the server may ask for the client's roots. */
  offersRoots?: boolean;
  /** The run that it belongs to. */
  run?: string;
  traceparent?: string;
}
