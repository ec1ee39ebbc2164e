/** Results that this node has given to another to deliver. It confirms no stop before they have left that one. */
export const inTransit = {
  /** Covers every result that was settled by now. Whoever passes results on puts its own wait in place. */
  delivered: async (): Promise<unknown> => undefined,
};
