import { expect } from 'chai';
import { ApiError, classifyError } from '../../../tasks/kubernetes/client/api-error.js';

describe("the API server's refusal", () => {
  const rows: [status: number, message: string, verdict: string | undefined][] = [
    [403, 'pods is forbidden: User "a" cannot list resource "pods" in API group ""', 'denied'],
    [403, 'admission webhook "a.test" denied the request: images cannot use latest', undefined],
    [410, 'The provided continue parameter is too old', 'retry'],
    [500, 'etcdserver: leader changed', 'retry'],
    [500, 'etcdserver: mvcc: database space exceeded', undefined],
  ];
  for (const [status, message, verdict] of rows) {
    it(`${status} ${message} is ${verdict ?? 'final'}`, () => {
      expect(classifyError(new ApiError(status, 'GET /', { message }))).to.equal(verdict);
    });
  }
});
