import { expect } from 'chai';
import { parse } from 'yaml';
import * as trueup from '../../../src/index.js';
import { mistakes, Sample } from '../support.js';

const { defineTask, field, formatStackFile, interpolate, resource, secret, Stack, t } = trueup;

const marked = (type) => field(type, { secret: true });
const Marked = defineTask(class Marked extends Sample {}, 'file.Marked', {
  markedList: marked(t.list(t.string)),
  markedObject: marked(t.object({ a: t.string })),
  markedJson: marked(t.json),
  markedBody: marked(t.resource),
  login: t.object({ password: marked(t.string) }),
});

function write(props) {
  const stack = new Stack('s');
  stack.add(Marked, 'a', props);
  return formatStackFile(stack, { directory: '/' });
}

describe('a written stack file holds no secret', () => {
  const refused = {
    'in a marked list': { markedList: ['hunter2'] },
    'in a marked object': { markedObject: { a: 'hunter2' } },
    'in a marked member': { login: { password: 'hunter2' } },
    'in a key of a marked document': { markedJson: { hunter2: null } },
    'in interpolated text of a marked field': { password: interpolate`hunter2` },
    'in a resource made from an output': {
      markedBody: resource.text(interpolate`hunter2`),
    },
    "in a URL's user": { body: resource.url('https://hunter2@example.com/') },
    "in a URL's password": { body: resource.url('https://:hunter2@example.com/') },
  };
  for (const [what, props] of Object.entries(refused))
    it(what, async () => {
      expect((await mistakes(write(props))).join())
        .to.include('secret')
        .and.not.include('hunter2');
    });

  it('and marks a file that is one', async () => {
    const { tasks } = parse(await write({ body: secret(resource.file('/key')) }));
    expect(tasks[0].fields).to.eql({ body: { $secret: { $file: './key' } } });
  });

  it('and does not write a secret list as data that is no longer secret', async () => {
    expect((await mistakes(write({ list: secret([]) }))).join()).to.include('list is a secret');
  });
});
