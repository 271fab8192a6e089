import { expect } from 'chai';
import { buildChanges } from '../../../src/index.js';
import { Role } from '../../../tasks/aws/index.js';
import { foundPolicy } from '../../../tasks/aws/iam/policy.js';
import { failure } from '../../support/expect.js';

const document = (...Statement) => ({ Version: '2012-10-17', Statement });
const base = { Effect: 'Allow', Action: 's3:GetObject', Resource: 'arn:aws:s3:::a/*' };
const role = (assumeRolePolicyDocument) => Role.of('a', { assumeRolePolicyDocument });
const differ = (declared, stored) => {
  const assumeRolePolicyDocument = foundPolicy(encodeURIComponent(JSON.stringify(stored)));
  return buildChanges<Role>({ assumeRolePolicyDocument }, role(declared)).changed;
};

describe('aws: policies', () => {
  it('are the same as what IAM makes of them', () => {
    const other = 'arn:aws:iam::999999999999:role/b';
    const declared = document({
      ...base,
      Action: ['s3:GetObject'],
      Principal: { AWS: ['123456789012', other] },
    });
    const Statement = {
      Sid: '',
      Principal: { AWS: [other, 'arn:aws:iam::123456789012:root'] },
      ...base,
    };
    expect(differ(declared, { Statement, Version: '2012-10-17' })).to.equal(false);
    expect(differ(JSON.stringify(declared), { Statement, Version: '2012-10-17' })).to.equal(false);
  });

  for (const [what, one, other, different] of [
    ['the case of an action', {}, { Action: 'S3:getobject' }, false],
    ['the spelling of everyone', { Principal: '*' }, { Principal: { AWS: '*' } }, false],
    [
      'the spelling of a condition',
      { Condition: { Bool: { 'aws:Secure': false } } },
      { Condition: { Bool: { 'AWS:secure': ['false'] } } },
      false,
    ],
    ['the effect', {}, { Effect: 'Deny' }, true],
    ['the case of a resource', {}, { Resource: 'arn:aws:s3:::A/*' }, true],
    ['Action against NotAction', {}, { Action: undefined, NotAction: base.Action }, true],
    ['another action', {}, { Action: [base.Action, 's3:PutObject'] }, true],
    ['a condition', {}, { Condition: { Bool: { 'aws:Secure': true } } }, true],
    [
      'an account against one of its users',
      { Principal: { AWS: '123456789012' } },
      { Principal: { AWS: 'arn:aws:iam::123456789012:user/root' } },
      true,
    ],
  ] as const) {
    it(`${different ? 'differ' : 'do not differ'} by ${what}`, () => {
      expect(differ(document({ ...base, ...one }), document({ ...base, ...other }))).to.equal(
        different,
      );
    });
  }

  it('do not differ by the order of statements', () => {
    const deny = { ...base, Effect: 'Deny' };
    expect(differ(document(base, deny), document(deny, base))).to.equal(false);
  });

  it('are refused if they are not policies', async () => {
    await failure(() => role('{'), 'INVALID_VALUE', 'JSON text');
    await failure(() => role({}), 'INVALID_VALUE', 'Statement');
    await failure(
      () => role(document({ ...base, Resource: Role.of('b') })),
      'INVALID_VALUE',
      'give its arn',
    );
  });

  it("are refused without the JSON parser's message, which quotes them", async () => {
    const { message } = await failure(
      () => role(`{"Id": "${'x'.repeat(200)}", "Sid": hunter2}`),
      'INVALID_VALUE',
    );
    expect(message).not.to.include('hunter2');
  });
});
