import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { apply, formatStackFile, readStackFile } from '../../../src/index.js';
import { Cloud } from '../../support/cloud.js';
import { failure } from '../../support/expect.js';
import { scratch } from '../../support/scratch.js';

describe('the $output of one entry of a map', () => {
  const read = (taken: string) => {
    const file = join(scratch(), 'stack.yaml');
    writeFileSync(
      file,
      `name: test
tasks:
  - { type: test.Thing, name: a, fields: { tags: { db.password: { $randomPassword: {} } } } }
  - type: test.Thing
    name: b
    fields:
      value:
        $text: pw=\${{ output test.Thing/a.${taken} }}
`,
    );
    return readStackFile(file);
  };
  const onCloud = async (cloud: Cloud, taken: string) => {
    const { tasks } = await read(taken);
    return cloud.stack((stack) => stack.addAll(tasks));
  };

  it('gives the value, keeps it secret, and is written back', async () => {
    const cloud = new Cloud();
    const result = await apply(await onCloud(cloud, 'tags[db.password]'));
    const password = cloud.named('a').tags['db.password'];
    expect(password).to.have.length(32);
    expect(cloud.named('b').value).to.equal(`pw=${password}`);
    expect(JSON.stringify(result) + cloud.store.text).not.to.include(password);
    const text = await formatStackFile(await read('tags[db.password]'));
    expect(text).to.include('test.Thing/a.tags[db.password]');
  });

  it('is an error for a key that the map lacks, and for a field that is no map', async () => {
    await failure(apply(await onCloud(new Cloud(), 'tags[other]')), 'OUTPUT_MISSING', 'no entry');
    expect(await read('value[other]').catch(String)).to.include('is not a map');
  });
});
