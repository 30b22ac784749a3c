export const price = async () => [];
