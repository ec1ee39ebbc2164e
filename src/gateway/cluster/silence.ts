import type { NodeRecord } from '../../core/nodes.js';

/** Times each node's silence on this process's own clock. The database's can jump, and then all look lost. */
export class Silence {
  #heard = new Map<string, { seenAt: number; at: number }>();

  note(nodes: NodeRecord[], at: number): void {
    const since = ({ id, seenAt }: NodeRecord) => {
      const last = this.#heard.get(id);
      return last?.seenAt === seenAt ? last : { seenAt, at };
    };
    this.#heard = new Map(nodes.map((node) => [node.id, since(node)]));
  }

  outlastsLease({ id, seenAt, leaseMs }: NodeRecord, at: number): boolean {
    const last = this.#heard.get(id);
    return last?.seenAt === seenAt && at - last.at >= leaseMs;
  }
}
