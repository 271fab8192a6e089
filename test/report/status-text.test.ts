import { expect } from 'chai';
import { formatStatus, TrueupError, type ObjectStatus, type Status } from '../../src/index.js';

const object = (name: string, more: Partial<ObjectStatus> = {}): ObjectStatus => ({
  task: `acme.Queue/${name}`,
  state: 'ok',
  owned: true,
  protected: false,
  ...more,
});

const drift = (actual: number): Partial<ObjectStatus> => ({
  state: 'drifted',
  changes: [{ path: 'size', actual, expected: 1, reason: '', kind: 'differs' }],
});

function statusOf(objects: ObjectStatus[]): Status {
  const summary: any = {};
  for (const { state } of objects) summary[state] = (summary[state] ?? 0) + 1;
  const targets = [{ connection: 'acme', id: '1', label: 'production' }];
  const where = { stack: 'shop', inventory: 'shop.jsonl', targets };
  return { ...where, compared: true, healthy: false, summary, objects, notices: [] };
}

const many = (count: number, make: (index: number) => ObjectStatus) =>
  Array.from({ length: count }, (_, index) => make(index));

describe('formatStatus', () => {
  const error = new TrueupError('IMMUTABLE_FIELD', 'size cannot change.', { hint: 'Restore it.' });
  const few = statusOf([
    object('a', { protected: true }),
    object('b', { owned: false, owner: { stack: 'blog' } }),
    object('c', { ...drift(2), notReady: 'it is resizing', error }),
    object('d', { state: 'missing', owned: false, reason: 'it has not been created' }),
    object('e', { state: 'notReady', owned: false, notReady: 'it is starting' }),
  ]);

  it('gives each of a few objects its lines', () => {
    expect(formatStatus(few).replace(/(?<=\S) {3,}/g, '  ')).to.equal(`Stack shop · acme production
Inventory: shop.jsonl

OK:
  ✓ acme.Queue  a  protected
  ✓ acme.Queue  b  belongs to the stack blog

Missing:
  - acme.Queue  d  it has not been created

Drifted (found → declared):
  ~ acme.Queue  c
      size  2 → 1
      Not ready: it is resizing
      IMMUTABLE_FIELD: size cannot change.
      Restore it.

Not ready:
  … acme.Queue  e  not owned
      it is starting

5 objects, 2 owned: 2 ok, 1 missing, 1 drifted, 1 not ready`);
  });

  it('leaves values and what is fine out of a summary', () => {
    const text = formatStatus(few, { detail: 'summary' });
    expect(text).to.include('it is starting').and.not.include('2 → 1').and.not.include('✓');
  });

  it('groups what is alike, so that the odd one stands out among thousands', () => {
    const status = statusOf([
      ...many(4000, (index) => object(`fine${index}`)),
      object('precious', { protected: true }),
      ...many(998, (index) => object(`same${index}`, drift(2))),
      object('odd', drift(3)),
    ]);
    const text = formatStatus(status);
    expect(text.split('\n')).to.have.length.below(20);
    expect(text).to.match(/4000 objects[^]*precious +protected[^]*998 objects[^]*odd\n.*3 → 1/);
    expect(formatStatus(status, { detail: 'full' }).match(/acme.Queue/g)).to.have.length(5000);
  });

  it('counts what it has no room for', () => {
    const text = formatStatus(statusOf(many(5000, (index) => object(`q${index}`, drift(index)))));
    expect(text.split('\n')).to.have.length.below(70);
    expect(text).to.include('4975 more, which --full shows').and.include('5000 drifted');
  });

  it('lets no name or reason steer the terminal', () => {
    const evil = 'x\u001b[2Jy';
    const more = { state: 'notReady', reason: evil, notReady: evil } as const;
    const status = statusOf(many(4, (index) => object(evil + index, index ? more : {})));
    expect(formatStatus({ ...status, inventory: evil })).not.to.include('\u001b');
  });
});
