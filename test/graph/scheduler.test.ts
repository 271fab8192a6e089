import { setImmediate } from 'node:timers/promises';
import { expect } from 'chai';
import fc from 'fast-check';
import { findCycle, withoutCycles } from '../../src/graph/cycles.js';
import { schedule } from '../../src/graph/scheduler.js';
import { gate } from '../support/expect.js';

const graphs = fc.array(
  fc.record({
    edges: fc.uniqueArray(fc.nat(11), { maxLength: 3 }),
    fails: fc.nat(5),
    idles: fc.boolean(),
  }),
  { maxLength: 12 },
);

describe('the scheduler', () => {
  it('runs exactly what no failure blocks, in order, and within the limit', () =>
    fc.assert(
      fc.asyncProperty(graphs, fc.integer({ min: 1, max: 4 }), async (graph, concurrency) => {
        const waitsFor = (i: number) => graph[i].edges.filter((other) => other < i);
        const mayRun = (i: number) =>
          waitsFor(i).every((other) => graph[other].fails !== 0 && mayRun(other));
        const nodes = graph.map((_, i) => i);
        const finished: number[] = [];
        let busy = 0;
        const work = async () => {
          expect(++busy).to.be.at.most(concurrency);
          await setImmediate();
          busy--;
        };
        const visit = async (i: number, permit) => {
          expect(finished).to.include.members(waitsFor(i));
          await work();
          if (graph[i].idles) await permit.idle(setImmediate()).then(work);
          finished.push(i);
          return graph[i].fails !== 0;
        };
        await schedule({ nodes, waitsFor, concurrency, visit, stopped: () => false });
        expect(finished).to.have.members(nodes.filter(mayRun));
      }),
      { seed: 1, numRuns: 200 },
    ));

  const run = (concurrency: number, visit, stopped = () => false) =>
    schedule({ nodes: ['a', 'b', 'c'], waitsFor: () => [], concurrency, visit, stopped });

  it('starts nothing once it is stopped', async () => {
    const started: string[] = [];
    await run(
      1,
      async (node) => started.push(node) > 0,
      () => started.length > 0,
    );
    expect(started).to.eql(['a']);
  });

  it('after a visit throws, starts nothing, and rejects once the running visits end', async () => {
    const log: string[] = [];
    const second = gate();
    await run(2, async (node) => {
      if (node === 'a') throw await second.opened.then(() => new Error('rejected'));
      second.open();
      await setImmediate();
      return log.push(node) > 0;
    }).catch(({ message }) => log.push(message));
    expect(log).to.eql(['b', 'rejected']);
  });

  it('lets another visit use the permit of one that is idle', async () => {
    const last = gate();
    await run(1, async (node, permit) => {
      if (node === 'c') last.open();
      else await permit.idle(last.opened);
      return true;
    });
  });
});

describe('cycles', () => {
  it('are real when found, and gone when removed', () =>
    fc.assert(
      fc.property(graphs, (graph) => {
        const nodes = graph.map((_, i) => i);
        const edges = (i: number) => graph[i].edges.filter((other) => other < graph.length);
        const cycle = findCycle(nodes, edges);
        cycle?.forEach((node, i) => expect(edges(node)).to.include(cycle[(i + 1) % cycle.length]));
        const trimmed = withoutCycles(nodes, edges);
        expect(findCycle(nodes, trimmed)).to.equal(undefined);
        if (!cycle) expect(nodes.map(trimmed)).to.deep.equal(nodes.map(edges));
      }),
      { seed: 1, numRuns: 300 },
    ));
});
