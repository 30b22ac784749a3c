const forbid = (name, from, to) => ({ name, severity: 'error', from, to });

export default {
  forbidden: [
    forbid('no-cycles', {}, { circular: true }),
    forbid('source-never-imports-tests', {}, { path: '^test/' }),
    forbid('imports-point-inward', { path: '^lib/' }, { path: '^(bin|functions|infra)/' }),
    forbid('judging-is-pure', { path: '^lib/coverage/' }, { pathNot: '^lib/coverage/' }),
    forbid('cdk-stays-in-infra', { pathNot: '^infra/' }, { path: 'node_modules/(aws-cdk-lib|constructs)/' }),
    forbid('the-aws-sdk-stays-in-its-adapters', { pathNot: '^lib/aws/' }, { path: 'node_modules/@aws-sdk/' }),
    forbid(
      'the-kubernetes-client-stays-in-its-adapter',
      { pathNot: '^lib/kubernetes/' },
      { path: 'node_modules/@kubernetes/' },
    ),
    forbid('use-cases-know-no-aws', { path: '^lib/(forwarder|pipeline|remedies)/' }, { path: '^lib/(aws|cli)/' }),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default'] },
  },
};
