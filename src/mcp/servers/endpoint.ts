import type { ServerSettings } from '../../config/servers.js';
import type { HttpRequest, HttpTarget } from '../../gateway/http-request.js';
import { messageOf } from '../../gateway/log.js';
import { type EventListener, eventRequest } from './event-request.js';
import type { Sending } from './transport.js';

/** A source of OAuth access tokens. */
export interface Tokens {
  /** There are none for now, so a request need not wait to ask. */
  readonly isAbsent?: boolean;
  /** The cause to give when the server refuses all that there is. */
  readonly whenRefused?: string;
  /** The cause to give when the server forbids a request with this `WWW-Authenticate`, if there is one to add. */
  whenForbidden?(challenge: string): string | undefined;
  current(): Promise<string | undefined>;
  /** The server refused this token. */
  reject(token: string): void;
  /** The token in use, so that it can be kept out of results. */
  latest(): string | undefined;
}

/** A server's URL with the gateway's credentials for it. */
export class Endpoint {
  readonly origin: string;
  path: string;
  readonly #headers: Record<string, string>;

  constructor(
    { url = '', headers }: Pick<ServerSettings, 'url' | 'headers'>,
    private readonly maxSize: number,
    private readonly tokens?: Tokens,
  ) {
    const { origin, pathname, search, username, password } = new URL(url);
    this.origin = origin;
    this.path = pathname + search;
    this.#headers = Object.fromEntries(
      Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]),
    );
    const basic = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString('base64');
    if (username) this.#headers.authorization ??= `Basic ${basic}`;
  }

  /** The path of a URL that the server names, if it is the server's own. Credentials go nowhere else. */
  ownPath(location: string): string | undefined {
    const url = URL.parse(location, this.origin + this.path);
    return url?.origin === this.origin ? url.pathname + url.search : undefined;
  }

  /** Sends once more after a redirect or a refused token: the server has read neither request. */
  request(target: Omit<HttpTarget, 'origin' | 'path'> & { path?: string }, listener: EventListener): Sending {
    let current: HttpRequest;
    const send = (triesLeft: number) => {
      let token: string | undefined;
      const request = (current = eventRequest(this.maxSize, {
        ...listener,
        onResponse: (response) => {
          const { status, headers } = response;
          const moved =
            (status === 307 || status === 308) && !target.path && this.ownPath(headers.location ?? '');
          if (moved) this.path = moved;
          if (status === 401 && token) this.tokens?.reject(token);
          const cause =
            (status === 401 && this.tokens?.whenRefused) ||
            (status === 403 && this.tokens?.whenForbidden?.(String(headers['www-authenticate'])));
          if (triesLeft > 0 && (moved || (status === 401 && token))) send(triesLeft - 1);
          else if (cause) listener.onFailure({ cause, sent: false, status });
          else listener.onResponse(response);
        },
      }));
      const headers = Object.assign({}, this.#headers, target.headers);
      const { method, body, isCall, path = this.path } = target;
      const whole = { origin: this.origin, path, method, headers, body, isCall };
      if (!this.tokens || this.tokens.isAbsent) return void request.start(whole);
      this.tokens.current().then(
        (current) => {
          token = current;
          if (token) headers.authorization = `Bearer ${token}`;
          request.start(whole);
        },
        (error: unknown) => listener.onFailure({ cause: messageOf(error), sent: false }),
      );
    };
    send(1);
    return {
      hasLeft: () => current.hasLeft,
      abort: () => current.abort(),
    };
  }
}
