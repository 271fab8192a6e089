/** What the core knows of this pack without loading it: a `PackDescriptor`. Keep it free of imports. */
export const host = {
  name: 'host',
  title: 'Host',
  connections: { host: { export: 'Host', options: { root: 'path' } } },
} as const;
