import {
  buildChanges,
  field,
  t,
  task,
  type ChangeSet,
  type Context,
  type Found,
} from '../../../src/index.js';
import { waitUntilVisible, sqs } from '../client/api.js';
import { invalid, unlessMissing } from '../client/errors.js';
import { FORMS } from '../base/limits.js';
import { foundPolicy, policy, type Policy } from '../iam/policy.js';
import { camelCase, pascalCase } from '../client/key-case.js';
import { TaggedTask } from '../base/tagged-task.js';
import type { Tags } from '../base/tags.js';

/** Where a message goes once it has been received `maxReceiveCount` times. */
export interface RedrivePolicy {
  deadLetterTargetArn: string;
  maxReceiveCount: number;
}

const redrivePolicy = t.object({
  deadLetterTargetArn: field(t.string, { required: true }),
  maxReceiveCount: field(t.integer, { required: true }),
});

/** SQS holds every attribute as text. These functions parse it. */
const ATTRIBUTES = {
  visibilityTimeout: Number,
  messageRetentionPeriod: Number,
  delaySeconds: Number,
  maximumMessageSize: Number,
  receiveMessageWaitTimeSeconds: Number,
  contentBasedDeduplication: (text: string) => text === 'true',
  kmsMasterKeyId: String,
  policy: foundPolicy,
  redrivePolicy: (text: string) => {
    const found = JSON.parse(text) as RedrivePolicy;
    return { ...found, maxReceiveCount: Number(found.maxReceiveCount) };
  },
} as const;

type Attribute = keyof typeof ATTRIBUTES;

const NAMES = Object.keys(ATTRIBUTES) as Attribute[];

/** How long SQS says that a changed attribute may take to show. */
const PROPAGATION = '60s';

/** An SQS queue with the task's name. One that ends in `.fifo` is a FIFO queue. Times are seconds. */
@task('aws.Queue')
export class Queue extends TaggedTask {
  static override readonly sideEffects: boolean = false;

  /** How long a received message is hidden. */
  @field(t.integer) visibilityTimeout?: number;
  /** How long a message is kept. Lowering it deletes older ones. */
  @field(t.integer) messageRetentionPeriod?: number;
  /** How long a new message is hidden. */
  @field(t.integer) delaySeconds?: number;
  /** In bytes. */
  @field(t.integer) maximumMessageSize?: number;
  /** How long a receive waits for a message. */
  @field(t.integer) receiveMessageWaitTimeSeconds?: number;
  /** For FIFO queues only. */
  @field(t.boolean) contentBasedDeduplication?: boolean;
  /** The ID, ARN or alias of the KMS key that encrypts messages. */
  @field(t.string) kmsMasterKeyId?: string;
  /** Who may use it. */
  @field(policy) policy?: Policy;
  /** Its dead-letter queue. */
  @field(redrivePolicy) redrivePolicy?: RedrivePolicy;
  /** What SQS's calls name it by. */
  @field(t.string, { output: true }) url?: string;
  /** What policies name it by. */
  @field(t.string, { output: true }) arn?: string;

  protected override readonly nameForm = FORMS.queueName;

  async find(ctx: Context): Promise<Found<Queue> | undefined> {
    return unlessMissing(this.#read(ctx));
  }

  async #read(ctx: Context): Promise<Found<Queue>> {
    const { QueueUrl } = await sqs(ctx).getQueueUrl({ QueueName: this.name });
    const [{ Attributes = {} }, { Tags = {} }] = await Promise.all([
      sqs(ctx).getQueueAttributes({ QueueUrl, AttributeNames: ['All'] }),
      sqs(ctx).listQueueTags({ QueueUrl }),
    ]);
    const texts = camelCase<Record<string, string>>(Attributes);
    const values = NAMES.flatMap((name) =>
      texts[name] ? [[name, ATTRIBUTES[name](texts[name])] as const] : [],
    );
    return {
      kmsMasterKeyId: '',
      ...Object.fromEntries(values),
      url: QueueUrl,
      arn: Attributes.QueueArn,
      tags: Tags,
    };
  }

  protected override checkFields(): void {
    if (this.contentBasedDeduplication === undefined || this.name.endsWith('.fifo')) return;
    throw invalid(
      'contentBasedDeduplication is for FIFO queues.',
      'End the name in .fifo, or leave it out.',
    );
  }

  protected async create(ctx: Context, tags: Tags): Promise<void> {
    await this.checkNameIsFree(ctx);
    const given = this.#attributes(NAMES.filter((name) => this[name] !== undefined));
    const Attributes = { ...given, ...(this.name.endsWith('.fifo') && { FifoQueue: 'true' }) };
    await sqs(ctx).createQueue({ QueueName: this.name, Attributes, tags });
  }

  protected override async update(
    ctx: Context,
    changes: ChangeSet<Queue>,
    { url }: Found<Queue>,
  ): Promise<void> {
    const Attributes = this.#attributes(
      NAMES.filter((name) => this[name] !== undefined || changes.has(name)),
    );
    await sqs(ctx).setQueueAttributes({ QueueUrl: url, Attributes });
    const isVisible = async (): Promise<boolean> => {
      const found = await this.#read(ctx);
      const remaining = buildChanges<Queue>(found, this);
      const differs = (name: Attribute): boolean =>
        this[name] === undefined ? changes.has(name) && Boolean(found[name]) : remaining.has(name);
      return !NAMES.some(differs);
    };
    await waitUntilVisible(ctx, isVisible, PROPAGATION);
  }

  /** Empty text removes an attribute. */
  #attributes(names: Attribute[]): Record<string, string> {
    const entries = names.map((name): [string, string] => {
      const value = this[name] ?? '';
      return [name, typeof value === 'string' ? value : JSON.stringify(value)];
    });
    return pascalCase(Object.fromEntries(entries));
  }

  protected setTags(ctx: Context, Tags: Tags, { url }: Found<Queue>): Promise<unknown> {
    return sqs(ctx).tagQueue({ QueueUrl: url, Tags });
  }

  protected removeTags(ctx: Context, TagKeys: string[], { url }: Found<Queue>): Promise<unknown> {
    return sqs(ctx).untagQueue({ QueueUrl: url, TagKeys });
  }

  protected remove(ctx: Context, { url }: Found<Queue>): Promise<unknown> {
    return sqs(ctx).deleteQueue({ QueueUrl: url });
  }
}
