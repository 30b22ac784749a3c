export const incident = async () => [];
