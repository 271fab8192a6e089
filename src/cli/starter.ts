/** The folder that the starter stack uses as its host's root. */
export const SANDBOX = 'sandbox';

export const STARTER_STACK = `import { fileURLToPath } from 'node:url';
import { LocalInventory, Stack } from 'trueup';
import { Directory, File, Host } from 'trueup/host';

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

// Each variable can be set on the command line: --var port=9090
export default ({ port = '8080' }: Record<string, string>): Stack => {
  const stack = new Stack('starter', {
    // The folder ${SANDBOX} stands for /, so nothing outside it is touched.
    connections: [new Host({ root: here('${SANDBOX}') })],
    // The record of what this stack created, and so may delete.
    inventory: new LocalInventory(here('.trueup')),
  });

  stack.add(Directory, '/app', { mode: '0755' });

  // A field that is left out, such as owner, is left as it is.
  const config = stack.add(File, '/app/app.conf', { contents: \`port = \${port}\\n\`, mode: '0644' });

  stack.output('url', \`http://localhost:\${port}\`);
  stack.output('config', config);
  return stack;
};
`;

export const STARTER_PACKAGE = '{\n  "private": true,\n  "type": "module"\n}\n';

export const STARTER_IGNORES = ['node_modules/', '.trueup/', `${SANDBOX}/`];
