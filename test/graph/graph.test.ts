import { expect } from 'chai';
import { buildGraph } from '../../src/graph/graph.js';
import { field, interpolate, output, secret, Stack } from '../../src/index.js';
import { Cloud, Thing } from '../support/cloud.js';
import { define, stackOf } from '../support/define.js';
import { failure } from '../support/expect.js';

const names = (nodes) => nodes.map(({ task }) => task.name);
const nodeOf = (stack: Stack, task: object) => buildGraph(stack).nodeOf(task)!;

describe('the graph', () => {
  const [a, b] = [Thing.of('a'), Thing.of('b')];
  const Holder = define({ v: field() }, { async delete() {}, async onRefresh() {} });

  const values: [string, unknown, string[]][] = [
    ['a reference', a, ['a']],
    ['each reference in a list', [a, b], ['a', 'b']],
    ['a reference at depth', { rules: [{ peers: { first: a } }] }, ['a']],
    ['a reference in a Map or a Set', new Map([['k', new Set([b])]]), ['b']],
    ['an output', output(a, 'arn'), ['a']],
    ['an unset output field', { arn: a.arn }, ['a']],
    ['a mapped output', output(a, 'arn').map((arn) => arn.length), ['a']],
    ['each output in text', secret(interpolate`${a.arn} ${b.arn}`), ['a', 'b']],
  ];
  for (const [what, v, expected] of values) {
    it(`has an edge for ${what}`, () => {
      const task = Holder.of('x', { v });
      const { dependencies, prerequisites } = nodeOf(stackOf(task, a, b), task);
      expect([names(dependencies), names(prerequisites)]).to.eql([expected, expected]);
    });
  }

  for (const option of ['after', 'refreshOn']) {
    it(`has an edge for ${option}`, () => {
      const stack = stackOf(a, b);
      const task = stack.add(Holder.of('x'), { [option]: [b] });
      expect(names(nodeOf(stack, task).prerequisites)).to.eql(['b']);
      expect(names(nodeOf(stack, b).subscribers)).to.eql(option === 'after' ? [] : ['x']);
    });
  }

  it('refuses a named output of a task outside the stack', () => {
    const stack = stackOf(a);
    stack.output('arn', b.arn);
    return failure(() => buildGraph(stack), 'NOT_IN_STACK', 'test.Thing/b');
  });

  describe('with findDependencies', () => {
    const finding = (findDependencies) => define({}, { findDependencies }).of('x');

    it('has an edge for each task returned, but for the task itself', () => {
      const task = finding((lookup) => [lookup.get(Thing, 'b'), lookup.get(Thing, 'none'), task]);
      expect(names(nodeOf(stackOf(task, a, b), task).prerequisites)).to.eql(['b']);
    });

    it("looks only on the asking task's connection", () => {
      const stack = new Stack('test', { connections: [new Cloud(), new Cloud({ name: 'far' })] });
      stack.addAll([a, b]);
      stack.add(Thing, 'a', {}, { connection: 'far' });
      for (const find of [(lookup) => lookup.all(Thing), (lookup) => [lookup.get(Thing, 'a')]]) {
        const task = stack.add(finding(find), { connection: 'far' });
        expect(nodeOf(stack, task).dependencies.map(({ key }) => key)).to.eql(['test.Thing/a@far']);
      }
    });

    it('finds a task by its base class', () => {
      const task = finding((lookup) => [lookup.get(Object.getPrototypeOf(Thing), 'b')]);
      expect(names(nodeOf(stackOf(task, a, b), task).dependencies)).to.eql(['b']);
    });

    it('tells which tasks are absent', () => {
      const task = finding((lookup) => lookup.all(Thing).filter((one) => !lookup.isAbsent(one)));
      const stack = stackOf(task, a);
      stack.add(b, { absent: true });
      expect(names(nodeOf(stack, task).dependencies)).to.eql(['a']);
    });
  });

  describe('with absent tasks', () => {
    function pair(options: object) {
      const stack = stackOf();
      stack.add(a, { absent: true });
      return { stack, user: stack.add(Holder.of('user', { v: a }), options) };
    }

    it('reads what is referred to first, and deletes it last', () => {
      const { stack, user } = pair({ absent: true });
      const edges = (task) => {
        const { dependencies, prerequisites } = nodeOf(stack, task);
        return [names(dependencies), names(prerequisites)];
      };
      expect(edges(user)).to.eql([['a'], []]);
      expect(edges(a)).to.eql([[], ['user']]);
    });

    it('refuses a present task that needs an absent one', () =>
      failure(() => buildGraph(pair({}).stack), 'INVALID_OPTION', 'declared absent'));

    it('refuses a cycle that only a reversed edge closes', () => {
      const stack = stackOf();
      stack.add(a, { absent: true });
      stack.add(b, { after: a });
      stack.add(Holder.of('user', { v: a }), { absent: true, after: b });
      return failure(() => buildGraph(stack), 'CYCLE');
    });
  });
});
