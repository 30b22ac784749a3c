/** The member and its array, which holds no other. Inside a JSON string these quotes would be escaped. */
const MANAGED_FIELDS = /,"managedFields":\[[^"[\]]*(?:"[^"\\]*(?:\\.[^"\\]*)*"[^"[\]]*)*\]/g;

/** They can be half of a pod's text, and their many small objects are the slowest part to parse. */
export const withoutManagedFields = (json: string): string => json.replace(MANAGED_FIELDS, '');
