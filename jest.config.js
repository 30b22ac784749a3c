import lab from './jest.lab.config.js';
import unit from './jest.unit.config.js';

// Jest takes these two from the whole run, and not from a project.
const { maxWorkers, testTimeout } = lab;
const asProject = (config) => Object.fromEntries(Object.entries(config).filter(([name]) => name !== 'maxWorkers'));

export default { projects: [unit, lab].map(asProject), maxWorkers, testTimeout };
