import { expect } from 'chai';
import { apply, formatPlan, formatPlanMarkdown, plan } from '../../../src/index.js';
import { sandbox, useCluster } from '../cluster.js';
import { deployment, NO_WAIT } from '../objects.js';

const env = (...names: string[]) => names.map((name) => ({ name, value: name.toLowerCase() }));

describe('the plan of a Deployment, as text', () => {
  useCluster();

  async function planOf(before: object, after: object) {
    const box = await sandbox();
    await apply(box.stack([deployment({ container: before })]), NO_WAIT);
    return plan(box.stack([deployment({ container: after })]));
  }

  it('shows a new image among sixteen new variables', async () => {
    const fresh = Array.from({ length: 16 }, (_, i) => ({
      name: `V${i}`,
      valueFrom: { configMapKeyRef: { name: 'settings', key: `k${i}`, optional: true } },
    }));
    const preview = await planOf(
      { env: env('A') },
      { image: 'app:2', env: [...fresh, ...env('A')] },
    );
    for (const format of [formatPlan, formatPlanMarkdown]) {
      expect(format(preview)).to.match(/containers\[app\]\.image +app:1 → app:2/);
      expect(format(preview, { detail: 'full' })).to.match(/env\[V15\]\S+key +\(none\) → k15/);
    }
  });

  it('shows variables that are inserted, removed and moved, and not their neighbours', async () => {
    const preview = await planOf(
      { env: env('A', 'B', 'C', 'D') },
      { env: env('N', 'D', 'A', 'C') },
    );
    const lines = formatPlan(preview).match(/env\[.*/g)!;
    expect(lines.map((line) => line.replace(/ +/g, ' '))).to.have.members([
      'env[N].value (none) → n',
      'env[D] 3 → 1 (moves to another position)',
      'env[B] { name: "B", value: "b" } → (absent)',
    ]);
  });
});
