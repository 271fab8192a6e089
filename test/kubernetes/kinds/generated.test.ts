import { expect } from 'chai';
import { output, plan, randomPassword } from '../../../src/index.js';
import { Secret } from '../../../tasks/kubernetes/index.js';
import { actions } from '../../support/expect.js';
import { converge } from '../../support/host.js';
import { get, sandbox, useCluster } from '../cluster.js';

describe('a generated value in a Secret', () => {
  useCluster();

  it('is made once, as text, in data as in stringData', async () => {
    const { stack, path } = await sandbox();
    const declare = (user) => {
      const s = stack([]);
      const holder = s.add(Secret, 's', {
        data: { a: randomPassword({ length: 21 }) },
        stringData: { b: randomPassword(), user },
      });
      const b = output(holder, 'stringData').map((all) => all.b);
      s.add(Secret, 'copy', { stringData: { b } });
      return s;
    };
    await converge(declare('first'));
    const { data } = await get(path('secrets/s'));
    expect(`${atob(data.a)} ${atob(data.b)}`).to.match(/^[A-Za-z\d]{21} [A-Za-z\d]{32}$/);
    expect(actions(await plan(declare('second')))).to.eql(['update kubernetes.Secret/s']);
    await converge(declare('second'));
    expect((await get(path('secrets/s'))).data).to.eql({ ...data, user: btoa('second') });
    expect((await get(path('secrets/copy'))).data).to.eql({ b: data.b });
  });
});
