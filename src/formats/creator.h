/* How files name the program that wrote them. */
#ifndef FORMATS_CREATOR_H
#define FORMATS_CREATOR_H

#define CREATOR "Ryle " RYLE_VERSION

#endif
