import { expect } from 'chai';
import { buildGraph } from '../../src/graph/graph.js';
import { selectNodes } from '../../src/graph/select.js';
import { Cloud, Thing } from '../support/cloud.js';
import { failure } from '../support/expect.js';

describe('selection', () => {
  const graph = buildGraph(
    new Cloud().stack((s) => {
      s.add(Thing, 'top', { peer: s.add(Thing, 'middle', { peer: s.add(Thing, 'base') }) });
      const peer = s.add(Thing, 'used', {}, { absent: true });
      s.add(Thing, 'user', { peer }, { absent: true });
      s.add(Thing, 'u*');
    }),
  );
  const select = (target: string[], exclude: string[] = []) =>
    selectNodes(graph, target, exclude).map(({ task }) => task.name);

  const rows: [string, string[], string[], string[]][] = [
    ['a target brings all that it needs', ['top'], [], ['base', 'middle', 'top']],
    ['an absent target brings what is deleted before it', ['used'], [], ['used', 'user']],
    ['an absent target brings what is read before it', ['user'], [], ['used', 'user']],
    ['an exclusion takes all that needs it', [], ['base'], ['used', 'user', 'u*']],
    ['an exclusion beats a target', ['top'], ['middle'], ['base']],
    ['a key is not read as a pattern', ['test.Thing/u*'], [], ['u*']],
  ];
  for (const [title, target, exclude, expected] of rows)
    it(title, () => void expect(select(target, exclude)).to.eql(expected));

  it('refuses a pattern that matches nothing', () =>
    failure(() => select([], ['bass']), 'INVALID_OPTION', 'exclude bass matches no task'));
});
