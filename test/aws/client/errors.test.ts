import { expect } from 'chai';
import { AwsError, classifyError } from '../../../tasks/aws/client/errors.js';

describe('aws: errors', () => {
  const error = (name, message = '') => new AwsError('test:Call', { name, message });

  for (const name of [
    'ConcurrentModificationException',
    'ConcurrentTagAccess',
    'RequestLimitExceeded',
    'ResourceInUseFault',
  ])
    it(`tries ${name} again`, () => expect(classifyError(error(name), false)).to.equal('retry'));

  for (const [name, message] of [
    ['AccessDenied', 'because public policies are blocked by the BlockPublicPolicy setting'],
    ['InvalidParameterValue', 'route table a and network gateway b belong to different networks'],
    ['InvalidPermission.Duplicate', ''],
    ['RouteAlreadyExists', ''],
    ['ValidationError', 'You must use a valid fully-formed launch template.'],
  ]) {
    it(`tries ${name} again only soon after a write`, () => {
      expect(classifyError(error(name, message), true)).to.equal('retry');
      expect(classifyError(error(name, message), false)).not.to.equal('retry');
    });
  }
});
