import { Writable } from 'node:stream';
import { expect } from 'chai';
import winston from 'winston';
import { apply, buildChanges, field, plan, t } from '../../../src/index.js';
import { define, stackOf } from '../../support/define.js';

describe('did the autoscaler change?', () => {
  const APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
  const target = t.object({
    apiVersion: field(t.string, { required: true }),
    kind: field(t.string, { required: true }),
    name: t.string,
  });
  const Autoscaler = define({
    spec: t.object({ maxReplicas: t.integer, target }),
    annotations: t.map(t.string, { ignore: [APPLIED] }),
  });
  const spec = { maxReplicas: 3 };
  const rows: [string, object, object, boolean][] = [
    ['identical', { annotations: { a: '1' } }, { a: '1' }, false],
    [
      'only the ignored annotation differs',
      { annotations: { [APPLIED]: '1' } },
      { [APPLIED]: '2' },
      false,
    ],
    ['only actual has it', { annotations: { [APPLIED]: '1' } }, {}, false],
    ['only expected has it', {}, { [APPLIED]: '1' }, false],
    ['another annotation differs', { annotations: { a: '1' } }, { a: '2' }, true],
    ['another is added', { annotations: { [APPLIED]: '1' } }, { a: '1' }, true],
    ['another is removed', { annotations: { a: '1' } }, { [APPLIED]: '1' }, true],
    [
      'only labels, status or resourceVersion differ',
      { labels: { a: '1' }, status: {}, resourceVersion: '7' },
      {},
      false,
    ],
    ['the spec differs', { spec: { maxReplicas: 4 } }, {}, true],
  ];
  for (const [name, actual, annotations, changed] of rows) {
    it(`${name}: ${changed ? 'changed' : 'same'}`, () => {
      expect(
        buildChanges<any>({ spec, ...actual }, Autoscaler.of('h', { spec, annotations })).changed,
      ).to.equal(changed);
    });
  }

  it('logs a quiet pass at debug level alone, and otherwise says what changed', async () => {
    const lines: any[] = [];
    const stream = new Writable({
      objectMode: true,
      write: (line, _, done) => done(void lines.push(line)),
    });
    const logger = winston.createLogger({
      level: 'debug',
      transports: new winston.transports.Stream({ stream }),
    });
    const stack = stackOf(Autoscaler.of('h', { spec }));
    for (const run of [plan, apply]) {
      Autoscaler.world.set('h', { spec });
      await run(stack, { logger });
      expect([...new Set(lines.splice(0).map(({ level }) => level))]).to.deep.equal(['debug']);
      Autoscaler.world.set('h', { spec: { maxReplicas: 9 } });
      await run(stack, { logger });
      const told = lines.splice(0).filter(({ level }) => level === 'info');
      expect(told.map(({ message }) => message).join('\n')).to.match(
        /^\S+\/h (to update|updated): spec\.maxReplicas[^\n]*$/,
      );
    }
  });
});
