// trueup apply docs/examples/kubernetes.ts --var context=NAME --var password=TEXT
import type { V1PodTemplateSpec } from '@kubernetes/client-node';
import { secret, Stack } from 'trueup';
import {
  ConfigMap,
  Deployment,
  HorizontalPodAutoscaler,
  Kubernetes,
  KubernetesInventory,
  Namespace,
  Secret,
  Service,
} from 'trueup/kubernetes';

export default ({ context, password }: { context: string; password: string }): Stack => {
  const connection = new Kubernetes({ context });
  const inventory = new KubernetesInventory({ connection });
  const stack = new Stack('shop', { connections: [connection], inventory });

  const namespace = stack.add(Namespace, 'shop');
  const settings = stack.add(ConfigMap, 'settings', { namespace, data: { GREETING: 'hello' } });
  const login = stack.add(Secret, 'login', {
    namespace,
    stringData: { PASSWORD: secret(password) },
  });

  const labels = { app: 'web' };
  // The official client's types are optional. With them, a misspelt field does not compile.
  const template = {
    metadata: { labels },
    spec: {
      containers: [
        {
          name: 'web',
          image: 'nginx:1.27',
          envFrom: [{ configMapRef: { name: settings.name } }, { secretRef: { name: login.name } }],
          resources: { requests: { cpu: '100m' } },
        },
      ],
    },
  } satisfies V1PodTemplateSpec;
  const web = stack.add(
    Deployment,
    'web',
    { namespace, selector: { matchLabels: labels }, template },
    { refreshOn: [settings, login] },
  );
  stack.add(Service, 'web', { namespace, selects: web, ports: [{ port: 80 }] });
  stack.add(HorizontalPodAutoscaler, 'web', { namespace, target: web, maxReplicas: 5 });
  return stack;
};
