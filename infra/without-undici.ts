// Stands for undici in the bundles. The Kubernetes client imports it beside the kubeconfig, but only its typed calls
// use it, and we make none. It would be a third of the forwarder, and load at every start of the CLI.

function absent(): never {
  throw new Error('undici is left out of the bundles');
}

export { absent as Agent, absent as fetch, absent as ProxyAgent };
